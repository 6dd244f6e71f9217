"""The rows of the Library page. Each version of a file is opened once, a few on each run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Literal

from cachetools import TTLCache

from workbench.adapters.openai import NAMES as ENCODINGS
from workbench.analysis.measuring.cache import KEPT_SECONDS
from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.errors import WorkbenchError, collect_notices
from workbench.tokens import Encoder
from workbench.ui.server.classroom.rules import as_host
from workbench.ui.session import state
from workbench.ui.widgets.provenance import summary

READING_SECONDS = 0.25


@dataclass(frozen=True)
class Details:
    """What opening a vocabulary tells. One that will not open has only a `fault`."""

    summary: str = ""
    size: int = 0
    algorithm: str = ""
    source: str = ""
    fingerprint: str = ""
    parent_fingerprint: str | None = None
    fault: str = ""


@dataclass(frozen=True)
class LibraryRow:
    # The name on offer, which is not `saved_name` where that would hide a sample or a model.
    name: str
    owner: Literal["user", "host", "sample", "published"]
    # None until its file has been read.
    details: Details | None
    saved_name: str = ""
    saved_at: float = 0.0
    parent: str | None = None

    def matches(self, search: str) -> bool:
        details = self.details or Details()
        said = f"{self.name} {details.size} {details.summary} {details.fault} {self.parent or ''}"
        return all(word in said.casefold() for word in search.casefold().split())


ORDERS: dict[str, Callable[[LibraryRow], float | str]] = {
    "Newest": lambda row: -row.saved_at,
    "Name": lambda row: row.name.casefold(),
    "Entries": lambda row: -(row.details or Details()).size,
}
_read = TTLCache[tuple[object, ...], Details](20_000, KEPT_SECONDS)
_lock = Lock()


def library_rows(first: str = "", seconds: float = READING_SECONDS) -> list[LibraryRow]:
    """Every row. Unread files are opened for about `seconds`, and the one named `first` anyway."""
    library, names = state.library(), state.saved_names()
    deadline = monotonic() + seconds
    files = [(name, path, *_version(path)) for name, path in library.paths().items()]
    rows = []
    for name, path, saved_at, version in sorted(files, key=lambda file: -file[2]):
        key, offered = (name, path, version), names.get(name, name)
        with _lock:
            details = _read.get(key)
        if details is None and (offered == first or monotonic() < deadline):
            details = _opened(name)
        if details:
            with _lock:
                # Stored again, so that its time runs from its last use.
                _read[key] = details
        own = path.parent == library.folder
        rows.append(LibraryRow(offered, "user" if own else "host", details, name, saved_at))
    rows += [
        LibraryRow(name, "sample", _details(sample_vocabulary(name)))
        for name in SAMPLE_VOCABULARIES
    ]
    return _with_parents(rows) + [_published(*each) for each in state.models().items()]


def _version(path: Path) -> tuple[float, tuple[int, ...]]:
    try:
        status = path.stat()
    except OSError:
        return 0.0, ()
    return status.st_mtime, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def _opened(name: str) -> Details:
    try:
        # Its notices are for whoever uses it.
        with collect_notices():
            return _details(as_host(partial(state.library().open, name)))
    except WorkbenchError as error:
        return Details(fault=error.message)


def _details(encoder: Encoder) -> Details:
    origin = encoder.origin
    return Details(
        summary(encoder),
        encoder.vocab_size,
        origin.algorithm or ("imported" if origin.source else ""),
        origin.corpus.name if origin.corpus else origin.source,
        encoder.fingerprint,
        origin.parent,
    )


def _with_parents(rows: list[LibraryRow]) -> list[LibraryRow]:
    # Of several copies, a sample or else the oldest is the parent.
    named = {row.details.fingerprint: row.name for row in rows if row.details}

    def parent(row: LibraryRow) -> str | None:
        inherited = row.details and row.details.parent_fingerprint
        return named.get(inherited) if inherited and named.get(inherited) != row.name else None

    return [replace(row, parent=parent(row)) for row in rows]


def _published(title: str, model: str) -> LibraryRow:
    place = "from tiktoken" if model in ENCODINGS else "on the Hugging Face hub"
    return LibraryRow(
        title, "published", Details(f"{model} {place}. It is fetched when first used.")
    )
