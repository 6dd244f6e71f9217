"""From a path, a name, uploaded files or another library's tokenizer to an Encoder."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from workbench.adapters import hub, openai
from workbench.adapters.base import Adapter
from workbench.catalog.archives import check_file_size, is_archive, unpacked
from workbench.catalog.confinement import confined
from workbench.catalog.formats import Answers, is_merges, read_vocabulary
from workbench.errors import SettingError, VocabularyError
from workbench.files import PathLike, read_file, write_file
from workbench.origin import Origin
from workbench.text.entry_lines import as_utf8
from workbench.tokens import Encoder

_FILE_ENDING = re.compile(r"\.(json|txt|subwords?|model|tiktoken|vocab|[ct]sv|gz|zip)\Z")
_converted: WeakKeyDictionary[Any, tuple[object, Encoder]] = WeakKeyDictionary()


def load(
    path_or_hub_name: PathLike,
    *,
    revision: str | None = None,
    lowercase: bool | None = None,
    merges: PathLike | None = None,
    pattern: str | None = None,
    unit: str | None = None,
    encoding: str | None = None,
) -> Encoder:
    """Open a file, a model's folder, a tiktoken encoding, or a hub model as NAME or NAME@REVISION.

    The other options give what a bare file does not say.
    """
    if not isinstance(path_or_hub_name, str | os.PathLike):
        raise SettingError(f"Cannot load {path_or_hub_name!r:.60}. Give a path or a name.")
    if isinstance(path_or_hub_name, str) and is_name(path_or_hub_name):
        return load_named(path_or_hub_name, revision)
    path = Path(path_or_hub_name)
    if revision is not None:
        raise SettingError(f"{path.name!r} is not a hub name, so it has no revision. Leave it out.")
    answers = Answers(
        lowercase, None if merges is None else _read(Path(merges)), pattern, unit, encoding
    )
    if os.path.isdir(path):  # noqa: PTH112
        return _from_folder(path, Origin(source=path.resolve().name), answers)
    return _from_file(path, answers)


def load_named(name: str, revision: str | None = None) -> Encoder:
    """Open a tiktoken encoding or a hub model, and never a local path."""
    if name in openai.NAMES:
        return openai.load_named(name)
    found = hub.NAME.fullmatch(name)
    if not found:
        raise SettingError(f"{name!r} is not a hub name. Give one like openai-community/gpt2.")
    folder = hub.snapshot(found["name"], revision or found["revision"])
    return _from_folder(folder, Origin(source=found["name"], revision=folder.name), Answers())


def load_bytes(content: bytes, name: str, answers: Answers | None = None) -> Encoder:
    answers = answers or Answers()
    check_file_size(len(content), name)
    if answers.merges and is_archive(answers.merges):
        answers = replace(answers, merges=next(iter(unpacked(answers.merges, "merges").values())))
    if not is_archive(content):
        return read_vocabulary(content, name, answers)
    return load_together(unpacked(content, name), answers, source=name)


def load_together(
    files: Mapping[str, bytes],
    answers: Answers | None = None,
    *,
    source: str = "Uploaded tokenizer",
) -> Encoder:
    """Open one tokenizer from its files by name, as if they were a folder."""
    answers = answers or Answers()
    merges = [name for name in files if name == "merges.txt" or is_merges(files[name])]
    others = [name for name in files if name not in merges]
    if len(files) == 1 or len(others) == 1:
        name = (others or merges)[0]
        given = files[merges[0]] if merges and others else answers.merges
        return load_bytes(files[name], name, replace(answers, merges=given))
    if not any(map(hub.VOCABULARY_FILE.fullmatch, files)):
        raise VocabularyError(
            f"{source!r} has several files, and no tokenizer in it that a model would have. "
            "Give the vocabulary's file alone."
        )
    return _from_copies(files, Origin(source=source), answers)


def as_encoder(tokenizer: Any) -> Encoder:
    """An Encoder as it is, or a copy of a transformers tokenizer as one."""
    if isinstance(tokenizer, Encoder):
        return tokenizer
    if not hasattr(tokenizer, "special_tokens_map"):
        raise SettingError(
            f"A {type(tokenizer).__name__} is not a tokenizer. "
            "Give what train or load returned, or a transformers tokenizer."
        )
    from workbench.adapters.pretrained import from_transformers

    # Copying takes a while, so it is done again only when its owner has changed the tokenizer.
    settings = (len(tokenizer), tokenizer.model_max_length, tokenizer.split_special_tokens)
    state = (settings, dict(tokenizer.special_tokens_map))
    if tokenizer not in _converted or _converted[tokenizer][0] != state:
        _converted[tokenizer] = state, from_transformers(tokenizer)
    return _converted[tokenizer][1]


def is_name(given: str) -> bool:
    """A missing file must be reported as one, and its name never sent to the hub."""
    if os.path.lexists(given) or _FILE_ENDING.search(given.lower()):
        return False
    return bool(hub.NAME.fullmatch(given))


def _from_file(path: Path, answers: Answers) -> Encoder:
    content, beside = _read(path), path.with_name("merges.txt")
    if answers.merges is None and path.suffix == ".json" and beside.is_file():
        answers = replace(answers, merges=_read(beside))
    return load_bytes(content, path.name, answers)


def _read(path: Path) -> bytes:
    with suppress(OSError):
        check_file_size(path.stat().st_size, path.name)
    return read_file(path)


def _is_of_a_model(name: str) -> bool:
    return bool(hub.VOCABULARY_FILE.fullmatch(name) or hub.SETTINGS_FILE.fullmatch(name))


def _tidied(name: str, content: bytes, answers: Answers) -> bytes:
    """transformers takes a BOM for part of the first entry, and reads nothing but UTF-8."""
    if name.endswith((".json", ".txt")):
        content = as_utf8(content, name, answers.encoding)
    return (
        content if b"\n" in content or not name.endswith(".txt") else content.replace(b"\r", b"\n")
    )


def _from_copies(files: Mapping[str, bytes], origin: Origin, answers: Answers) -> Encoder:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for name in filter(_is_of_a_model, files):
            write_file(Path(folder, name), confined(name, _tidied(name, files[name], answers)))
        return _from_tidy_folder(Path(folder), origin, answers)


def _from_folder(folder: Path, origin: Origin, answers: Answers) -> Encoder:
    paths = [path for path in folder.glob("*") if _is_of_a_model(path.name) and path.is_file()]
    files = {path.name: _read(path) for path in paths}
    if any(_tidied(name, content, answers) != content for name, content in files.items()):
        return _from_copies(files, origin, answers)
    return _from_tidy_folder(folder, origin, answers)


def _from_tidy_folder(folder: Path, origin: Origin, answers: Answers) -> Encoder:
    vocabularies = hub.vocabulary_files(folder)
    if not vocabularies:
        raise VocabularyError(
            f"{origin.source!r} has no tokenizer in it. Give a folder with a tokenizer.json, "
            "vocab.txt, vocab.json or SentencePiece model, or name one file."
        )
    from workbench.adapters import pretrained

    settings = pretrained.read_settings(folder, origin.source)
    said = settings.get("do_lower_case")
    lowercase = said if isinstance(said, bool) else answers.lowercase
    whole = vocabularies[0].name == "tokenizer.json"
    if settings.keys() & {"tokenizer_class", "model_type", "auto_map"} or (settings and whole):
        # An answer is for what the files leave open, and never overrules them.
        open_question = said is None and vocabularies[0].name == "vocab.txt"
        return pretrained.load_folder(folder, origin, lowercase if open_question else None)
    bare = _from_file(vocabularies[0], replace(answers, lowercase=lowercase))
    return type(bare)(bare.model, origin) if isinstance(bare, Adapter) else bare
