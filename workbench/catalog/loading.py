"""From a path, a name, uploaded files or another library's tokenizer to an Encoder."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from workbench.adapters import hub, openai
from workbench.adapters.base import Adapter
from workbench.catalog.formats import Answers, is_merges, read_vocabulary
from workbench.errors import SettingError, VocabularyError
from workbench.files import PathLike, read_file
from workbench.origin import Origin
from workbench.tokens import Encoder

_FILE_ENDINGS = (".json", ".txt", ".subword", ".subwords", ".model", ".tiktoken", ".vocab", ".tsv")
_converted: WeakKeyDictionary[Any, tuple[object, Encoder]] = WeakKeyDictionary()


def load(
    path_or_hub_name: PathLike,
    *,
    revision: str | None = None,
    lowercase: bool | None = None,
    merges: PathLike | None = None,
    pattern: str | None = None,
    unit: str | None = None,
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
    answers = Answers(lowercase, None if merges is None else read_file(merges), pattern, unit)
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
    return read_vocabulary(content, name, answers or Answers())


def load_together(files: Mapping[str, bytes], answers: Answers | None = None) -> Encoder:
    """Open one tokenizer from its files by name, as if they were a folder."""
    answers = answers or Answers()
    merges = [name for name in files if name == "merges.txt" or is_merges(files[name])]
    others = [name for name in files if name not in merges]
    if len(files) == 1 or len(others) == 1:
        name = (others or merges)[0]
        given = files[merges[0]] if merges and others else answers.merges
        return read_vocabulary(files[name], name, replace(answers, merges=given))
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            if hub.VOCABULARY_FILE.fullmatch(name) or hub.SETTINGS_FILE.fullmatch(name):
                Path(folder, name).write_bytes(content)
        return _from_folder(Path(folder), Origin(source="Uploaded tokenizer"), answers)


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
    if os.path.lexists(given) or given.lower().endswith(_FILE_ENDINGS):
        return False
    return bool(hub.NAME.fullmatch(given))


def _from_file(path: Path, answers: Answers) -> Encoder:
    content, beside = read_file(path), path.with_name("merges.txt")
    if answers.merges is None and path.suffix == ".json" and beside.is_file():
        answers = replace(answers, merges=read_file(beside))
    return read_vocabulary(content, path.name, answers)


def _from_folder(folder: Path, origin: Origin, answers: Answers) -> Encoder:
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
