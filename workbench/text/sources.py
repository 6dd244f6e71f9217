"""Where text comes from: a path, an upload, or "-" for standard input."""

import io
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from workbench.errors import SettingError, StorageError
from workbench.files import PathLike
from workbench.text.options import ReadOptions

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Upload:
    """A file held in memory. Its name tells its format, and is never used as a path."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Configured:
    """A source with the options to read it by."""

    source: "Source"
    options: ReadOptions


Source = PathLike | Upload | Configured


def bare(source: Source) -> PathLike | Upload:
    """The path or upload, without any options."""
    return bare(source.source) if isinstance(source, Configured) else source


class Input:
    """A source's name and bytes."""

    def __init__(self, source: Source) -> None:
        source = bare(source)
        if not isinstance(source, str | os.PathLike | Upload):
            raise SettingError(
                f"A source is a path or an Upload, not {type(source).__name__}. "
                "Give several as separate arguments: read_corpus(*paths)."
            )
        if isinstance(source, Upload):
            self.name = source.name
        elif source == STANDARD_INPUT:
            self.name = "standard input"
        else:
            # A file name need not be UTF-8, but what is shown and stored must be.
            self.name = os.fsencode(Path(source).name).decode(errors="replace")
        self._source = source

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        if isinstance(self._source, Upload):
            yield io.BytesIO(self._source.content)
            return
        try:
            if self._source == STANDARD_INPUT:
                yield cast(io.BufferedIOBase, sys.stdin.buffer)
            else:
                with Path(self._source).open("rb") as file:
                    yield file
        except OSError as error:
            remedy = "Check the path and its permissions."
            if isinstance(error, IsADirectoryError):
                remedy = "Name the files in it."
            raise StorageError(
                f"Cannot read {os.fspath(self._source)!r}: {error.strerror}. {remedy}"
            ) from error

    def repeatable(self) -> "Input":
        """Let it be read again. A pipe gives its bytes only once, so they go to a scratch file."""
        source = self._source
        if isinstance(source, Upload) or (source != STANDARD_INPUT and os.path.isfile(source)):  # noqa: PTH113
            return self
        with self.open() as pipe, tempfile.NamedTemporaryFile(delete=False) as scratch:
            weakref.finalize(self, Path(scratch.name).unlink, missing_ok=True)
            shutil.copyfileobj(pipe, scratch)
        self._source = scratch.name
        return self
