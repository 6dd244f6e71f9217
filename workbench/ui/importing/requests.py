"""What a visitor has asked to import, in a form that can be tried again with their answers."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath

from workbench.adapters import hub
from workbench.catalog.formats import Answers, is_merges
from workbench.catalog.loading import load, load_bytes, load_together
from workbench.errors import MissingOptionError, SettingError, notify
from workbench.limits import current_limits, shown_bytes
from workbench.text.sources import Upload
from workbench.tokens import Encoder
from workbench.ui.classroom import in_classroom

_EXTENSIONS = (".json", ".subwords", ".subword", ".txt", ".model", ".spm", ".tiktoken", ".vocab")


@dataclass(eq=False)
class Request:
    name: str
    open: Callable[[Answers], Encoder]
    answers: Answers = field(default_factory=Answers)
    question: MissingOptionError | None = None


def named_request(given: str, revision: str) -> Request:
    """For a hub name, a tiktoken name or a path."""
    if in_classroom():
        raise SettingError("A classroom opens no names or paths. Choose a model, or upload one.")
    given = os.path.expanduser(given)  # noqa: PTH111 (Path would tidy "./name" into a hub name)
    name = _without_extension(Path(given).resolve().name) if os.path.lexists(given) else given
    return Request(f"{name}@{revision}" if revision else name, partial(_load, given, revision))


def upload_requests(uploads: Sequence[Upload]) -> list[Request]:
    """Each file is a tokenizer, except that merges and a model's settings go with their own."""
    if sum(len(file.content) for file in uploads) > current_limits().upload_bytes:
        return [Request("", partial(_refuse_size, current_limits().upload_bytes))]
    merges = [file for file in uploads if file.name == "merges.txt" or is_merges(file.content)]
    rest = [file for file in uploads if file not in merges]
    requests = []
    if any(hub.SETTINGS_FILE.fullmatch(file.name) for file in rest):
        model = [file for file in uploads if _is_of_a_model(file.name)]
        files = {file.name: file.content for file in model}
        if len(files) < len(model):
            return [Request("", _refuse_two_models)]
        requests.append(Request("Uploaded tokenizer", partial(load_together, files)))
        rest = [file for file in rest if file not in model]
    elif not rest:
        rest = merges
    answers = Answers(merges=merges[0].content if len(merges) == 1 else None)
    return requests + [
        Request(_without_extension(f.name), partial(load_bytes, f.content, f.name), answers)
        for f in rest
    ]


def _load(given: str, revision: str, answers: Answers) -> Encoder:
    with tempfile.TemporaryDirectory() as folder:
        merges = Path(folder, "merges.txt")
        merges.write_bytes(answers.merges or b"")
        encoder = load(
            given,
            revision=revision or None,
            lowercase=answers.lowercase,
            merges=None if answers.merges is None else merges,
            pattern=answers.pattern,
            encoding=answers.encoding,
        )
    if revision and not encoder.origin.revision:
        notify(f"Only hub models have revisions, so {revision!r} was not used.")
    return encoder


def _refuse_size(most: int, answers: Answers) -> Encoder:
    raise SettingError(f"These files come to more than {shown_bytes(most)}. Upload fewer at once.")


def _refuse_two_models(answers: Answers) -> Encoder:
    raise SettingError("Two of these files have the same name. Upload one model at a time.")


def _is_of_a_model(name: str) -> bool:
    return bool(hub.VOCABULARY_FILE.fullmatch(name) or hub.SETTINGS_FILE.fullmatch(name))


def _without_extension(file_name: str) -> str:
    # In a name like `vocab.ende.32768`, the last part is no extension.
    known = PurePath(file_name).suffix.lower() in _EXTENSIONS
    return file_name.rpartition(".")[0] if known else file_name
