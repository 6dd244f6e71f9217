"""The options that say how to read a file, for every command that reads a corpus or a table."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from workbench.errors import SettingError, StorageError
from workbench.text.options import FORMATS, UNITS, ReadOptions
from workbench.text.sources import STANDARD_INPUT, Configured, Input, Source


@dataclass(frozen=True)
class ReadingFlags:
    """A command takes all of these by declaring `reading: ReadingFlags = DETECTED`."""

    input_format: Annotated[
        str | None, Option(metavar="NAME", help=f"{', '.join(FORMATS)}. Detected if left out.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Such as utf-8 or cp1252. Detected if left out.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="MARK", help="What parts a table's cells, such as ';' or tab.")
    ] = None
    header_line: Annotated[
        int | None, Option(metavar="N", help="The line that names the columns. 0 if none does.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.")] = None
    documents: Annotated[
        str | None, Option(metavar="|".join(UNITS), help="What one document of a text file is.")
    ] = None

    def source(self, file: str | Path) -> Source:
        if self == DETECTED:
            return file
        options = ReadOptions(
            format=self.input_format,
            encoding=self.encoding,
            separator=self.separator,
            header_line=self.header_line,
            sheet=self.sheet,
            unit=self.documents,
        )
        return Configured(file, options)

    def sources(self, files: Iterable[str] | None, *, reread: bool = False) -> list[Source]:
        """With `reread` they can go to the reader twice, as for a text and a group column."""
        files = list(files or ())
        if not files and self != DETECTED:
            raise SettingError("An option says how to read a corpus. Give --corpus too.")
        if files.count(STANDARD_INPUT) > 1:
            raise SettingError("Standard input can be read only once. Give - once.")
        return [self.source(_kept(file) if reread and _is_pipe(file) else file) for file in files]


DETECTED = ReadingFlags()


def _is_pipe(file: str) -> bool:
    return file == STANDARD_INPUT or (os.path.exists(file) and Path(file).is_fifo())  # noqa: PTH110


def _kept(file: str) -> Path:
    """A pipe's bytes in a scratch file of the same name, which goes when the command ends."""
    pipe = Input(file)
    try:
        folder = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        with pipe.open() as content, Path(folder, pipe.name).open("wb") as copy:
            shutil.copyfileobj(content, copy)
    except OSError as error:
        raise StorageError(
            f"Cannot keep a copy of {pipe.name}: {error.strerror}. Give a file instead."
        ) from error
    return Path(folder, pipe.name)
