"""From files to documents: the one reader behind the app, the command line and the library."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from workbench.errors import CorpusError, notify
from workbench.text.lines import line_blocks
from workbench.text.options import Reading
from workbench.text.sources import Input, Source
from workbench.text.tables import Table
from workbench.text.word_counts import CountsFile, looks_like_counts

if TYPE_CHECKING:
    import pandas as pd

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_RECORD = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')
_TABLE_HEADER = re.compile(r'([\w"]*[,;\t])*"?text"?([,;\t][\w"]*)*', re.IGNORECASE)


class Corpus:
    """Documents that are read from their files afresh on each pass."""

    def __init__(
        self, parts: Sequence[Iterable[str]], name: str, counts_files: Sequence[CountsFile] = ()
    ) -> None:
        self._parts = parts
        self.name = name
        self.readings: list[Reading] = []
        self.counts_files = counts_files

    def __iter__(self) -> Iterator[str]:
        if self.counts_files:
            raise CorpusError(
                f"{self.counts_files[0].source.name!r} holds word counts, which can train only "
                "subword and compact. This needs running text: give the text itself."
            )
        return self.documents()

    def documents(self) -> Iterator[str]:
        """Those of the files that are not counts files."""
        return chain.from_iterable(self._parts)

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}>"


@dataclass(frozen=True)
class _Lines:
    source: Input

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(filter(str.strip, lines) for lines in line_blocks(self.source))


@dataclass(frozen=True)
class _Column:
    table: Table
    index: int

    def __iter__(self) -> Iterator[str]:
        return map(itemgetter(self.index), self.table)


def read_corpus(*sources: Source, column: str | None = None, **options: Any) -> Corpus:
    """Each line of a text file that is not blank, and one cell of every row of a table."""
    inputs = _inputs(sources)
    counted = [source for source in inputs if column is None and _holds_counts(source)]
    for source in counted:
        notify(f"Reading {source.name!r} as word counts.")
    # Where no name says "table", asking for a column does: a pipe has no extension.
    all_tables = column is not None and not any(map(is_table, inputs))
    parts = [
        _column(source, column) if all_tables or is_table(source) else _lines(source)
        for source in inputs
        if source not in counted
    ]
    names = [source.name for source in inputs]
    more = f" and {len(names) - 3} more" if names[3:] else ""
    corpus = Corpus(parts, ", ".join(names[:3]) + more, list(map(CountsFile, counted)))
    corpus.readings = [Reading(name=s.name, format="csv" if is_table(s) else "text") for s in inputs]
    return corpus


def read_table(*sources: Source, **options: Any) -> pd.DataFrame:
    """Every row and column, as text. A text file is a table with the one column `text`."""
    import pandas as pd

    inputs = _inputs(sources)
    frames: list[pd.DataFrame] = []
    for source in inputs:
        if is_table(source):
            table = Table(source)
            frame = pd.DataFrame(list(table), columns=table.columns, dtype=str)
        else:
            frame = pd.DataFrame({"text": list(_lines(source))}, dtype=str)
        if frames and set(frame.columns) != set(frames[0].columns):
            raise CorpusError(
                f"{source.name!r} has the columns {list(frame.columns)!r:.200}, but "
                f"{inputs[0].name!r} has {list(frames[0].columns)!r:.200}. Make them the same."
            )
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def columns_of(source: Source) -> list[str] | None:
    """A table's column names, or None for plain text."""
    file = Input(source)
    return Table(file.repeatable()).columns if is_table(file) else None


def _inputs(sources: Sequence[Source]) -> list[Input]:
    if not sources:
        raise CorpusError("No file was given. Give at least one text or CSV file.")
    inputs = [Input(source).repeatable() for source in sources]
    for source in inputs:
        if source.name.lower().endswith(_JSON_SUFFIXES):
            raise CorpusError(
                f"{source.name!r} is JSON, which cannot be read as a corpus. "
                "Save its text as CSV, or as a text file with one document on each line."
            )
    return inputs


def _holds_counts(source: Input) -> bool:
    return looks_like_counts(list(islice(chain.from_iterable(line_blocks(source)), 200)))


def is_table(source: Input) -> bool:
    return PurePath(source.name).suffix.lower() in _TABLE_SUFFIXES


def _column(source: Input, column: str | None) -> _Column:
    table = Table(source)
    if column is not None and table.find(column) is None and not is_table(source):
        raise CorpusError(
            f"{source.name!r} has no header with a column {column!r}. "
            "Leave the column out to read it as plain text."
        )
    return _Column(table, table.text_column(column))


def _lines(source: Input) -> _Lines:
    lines = _Lines(source)
    # Reading a little now refuses a binary file before any work starts.
    first = next(iter(lines), "")[:1000]
    if _JSON_RECORD.match(first):
        notify(f"{source.name!r} looks like JSON, but is read as plain lines, keys and all.")
    elif len(first) > len('"text"') and _TABLE_HEADER.fullmatch(first):
        notify(
            f"{source.name!r} looks like a table, but is read as plain lines. "
            "Name a column, or end the file's name in .csv."
        )
    return lines
