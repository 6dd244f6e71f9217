"""From files to documents. The app, the command line and the library all read through here."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, count, repeat, tee
from operator import attrgetter
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.errors import CorpusError, Message, SettingError, collect_notices
from workbench.options import options_of
from workbench.text.blocks import blocks_of
from workbench.text.options import Reading, ReadOptions, read_option
from workbench.text.reading.formats import begins_table, format_of
from workbench.text.reading.gathering import files_of
from workbench.text.reading.lines import PlainText, all_lines, line_blocks
from workbench.text.reading.word_counts import COUNTS_LINE, CountsFile
from workbench.text.sources import (
    STANDARD_INPUT,
    Configured,
    FileWarnings,
    Input,
    Source,
    Upload,
    bare,
    with_columns,
)
from workbench.text.tables.lists import text_in
from workbench.text.tables.table import Table, counts_in

if TYPE_CHECKING:
    import pandas as pd


MOST_GROUPS = 500
_LANGUAGE_COLUMNS = ("language", "lang", "locale")
_SHARD_NUMBER = re.compile(r"(?<!\d)0\d{2,}")


class Document(NamedTuple):
    text: str
    # The file's name, as in `Corpus.file_names`.
    file: str
    group: str
    # Its cells in `Corpus.columns`, if they were asked for.
    cells: Sequence[str] = ()


class Corpus:
    """Documents that are read from their files on each pass, with the limits set at creation."""

    def __init__(
        self,
        parts: Sequence[Iterable[str]],
        name: str,
        counts_files: Sequence[CountsFile] = (),
        readings: Sequence[Reading | PlainText] = (),
        file_names: Sequence[str] = (),
    ) -> None:
        """`file_names` names each part: by its source if there are several, or else by its file."""
        self.file_names = file_names
        self.parts = parts
        self.name = name
        self.counts_files = counts_files
        self._readings = readings

    @cached_property
    def readings(self) -> Sequence[Reading]:
        """How each file was read."""
        return [each if isinstance(each, Reading) else each.reading for each in self._readings]

    def __iter__(self) -> Iterator[str]:
        self._refuse_counts()
        return self.documents()

    def documents(self) -> Iterator[str]:
        """The documents of the files that are not counts files."""
        return chain.from_iterable(self.parts)

    def grouped(self, column: str | None = None, *, cells: bool = False) -> Iterator[Document]:
        """One pass that gives each text with its file and its group.

        The group is the document's cell in `column`. By default it is the cell in the language
        column, or for a file that has none, the file's group in `file_groups`.
        """
        self._refuse_counts()
        shared = self.columns if cells else []
        parts = zip(self.parts, self.file_names, strict=True)
        return chain.from_iterable([self._grouped(*part, column, shared) for part in parts])

    def texts_and_groups(self, column: str | None) -> tuple[Iterator[str], Iterator[str]]:
        """One pass as two iterators, to be read in step. With no column, each file is a group."""
        first, second = tee(self.grouped(column))
        texts = map(attrgetter("text"), first)
        if column is None:
            return texts, map(attrgetter("file"), second)
        return texts, few_groups(map(attrgetter("group"), second), column)

    def _grouped(
        self, part: Iterable[str], file: str, column: str | None, shared: Sequence[str]
    ) -> Iterator[Document]:
        if isinstance(part, Column):
            return part.documents(file, column or part.language, self.file_groups[file], shared)
        if column is not None:
            raise SettingError(
                f"{file!r} has no column {column!r} to group by.", "Give only tables that have it."
            )
        return _plain_documents(part, file, self.file_groups[file])

    @cached_property
    def columns(self) -> list[str]:
        """The columns that every file has. Plain text has none."""
        tables = [part.table for part in self.parts if isinstance(part, Column)]
        return _shared_columns(tables) if tables and len(tables) == len(self.parts) else []

    @cached_property
    def language_column(self) -> str | None:
        return next((p.language for p in self.parts if isinstance(p, Column) and p.language), None)

    @cached_property
    def file_groups(self) -> dict[str, str]:
        """The group of each file: its name, or its top folder within the one folder given.

        Source files of one language share a group, and so do numbered shards.
        """
        names, files = list(self.file_names), list(map(_input_of, self.parts))
        if any(file and file.given_as for file in files):
            short = {name: PurePath(name).name or name for name in names}
            if len(set(short.values())) == len(short):
                names = [short[name] for name in names]
        else:
            paths = [name.split("/") for name in names]
            levels = enumerate(zip(*paths, strict=False))
            depth = next((at for at, level in levels if len(set(level)) > 1), 0)
            names = [path[depth] for path in paths]
        patterns = {name: _pattern(name, file) for name, file in zip(names, files, strict=False)}
        sizes = Counter(patterns.values())
        groups = [patterns[name] if sizes[patterns[name]] > 1 else name for name in names]
        return dict(zip(self.file_names, groups, strict=True))

    def _refuse_counts(self) -> None:
        if self.counts_files:
            raise CorpusError(
                f"{self.counts_files[0].source.name!r} holds word counts, which can train only "
                "subword and compact.",
                "This needs running text. Give the text itself.",
            )

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}>"


def few_groups(labels: Iterable[str], column: str) -> Iterator[str]:
    """Yield a column's labels, and raise as soon as there are too many different ones."""
    seen: set[str] = set()
    for label in labels:
        seen.add(label)
        if len(seen) > MOST_GROUPS:
            raise SettingError(
                f"The column {column!r} has over {MOST_GROUPS} different values.",
                "Group by a column with fewer, such as a language.",
            )
        yield label


def _plain_documents(texts: Iterable[str], file: str, group: str) -> Iterator[Document]:
    # This is three times as fast as calling Document.
    make = partial(tuple.__new__, Document)
    yield from map(make, zip(texts, repeat(file), repeat(group), repeat(())))


def _input_of(part: Iterable[str]) -> Input | None:
    if isinstance(part, Column):
        return part.table.source
    return part.source if isinstance(part, PlainText) else None


def _pattern(name: str, file: Input | None) -> str:
    if file and file.suffix and name.lower().endswith(file.suffix) and file.is_source_code:
        return f"*{file.suffix}"
    return _SHARD_NUMBER.sub("*", name)


def _shared_columns(tables: Sequence[Table]) -> list[str]:
    return [name for name in tables[0].columns if all(t.find(name) is not None for t in tables)]


@dataclass(frozen=True)
class Column:
    table: Table
    index: int
    # Whether the user named this column.
    named: bool = False
    has_lists: bool = False

    def __iter__(self) -> Iterator[str]:
        cells = self.table.cells(self.index)
        return map(self._list_text, cells, count(1)) if self.has_lists else cells

    @cached_property
    def language(self) -> str | None:
        """The name of the table's language column. Web corpora nest it, as `metadata.language`."""
        columns = self.table.columns
        found = (columns[at] for at in map(self.table.find, _LANGUAGE_COLUMNS) if at is not None)
        nested = (name for name in columns if field_name(name) in _LANGUAGE_COLUMNS)
        return next(found, None) or next(nested, None)

    def documents(
        self, file: str, column: str | None, group: str, shared: Sequence[str]
    ) -> Iterator[Document]:
        """Each document's group is its cell in `column`, or `group` if there is no column."""
        needed = [self.index] if column is None else [self.index, self.table.text_column(column)]
        rows = self.table.select(needed, [self.table.text_column(name) for name in shared])
        return (
            Document(
                self._list_text(row[0], number) if self.has_lists else str(row[0]),
                file,
                # Interned, so that a list of labels holds each string once.
                group if column is None else sys.intern(str(row[1])),
                row[len(needed) :],
            )
            for number, row in enumerate(rows, 1)
        )

    def _list_text(self, cell: str, row: int) -> str:
        """The text in a list, without its brackets, keys and escapes."""
        text = text_in(cell)
        if text is None and not self.named:
            raise CorpusError(
                f"Row {row:,} of {self.table.name!r} has {cell!r:.40} in the column "
                f"{self.table.columns[self.index]!r:.60}, a list whose text cannot be read.",
                Message("Give the ", read_option("column"), " to read, even if it is this one."),
            )
        return cell if text is None else text


Part = PlainText | Table | CountsFile


def read_corpus(
    *sources: Source,
    column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quoting: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    unit: str | None = None,
) -> Corpus:
    """The documents in files, folders and globs. `ReadOptions` describes the options.

    texts = wb.read_corpus("notes.txt", "tickets.csv", column="body")
    """
    given = locals()
    options = ReadOptions(**{name: given[name] for name in options_of(ReadOptions)})
    parts = open_parts([Configured(source, options) for source in sources], counts=True)
    names = [Input(source).name for source in sources]
    more = f" and {len(names) - 3} more" if names[3:] else ""
    return _corpus(parts, ", ".join(names[:3]) + more)


def read_table(*sources: Source, **options: Any) -> pd.DataFrame:
    """Every row and column, as text. A text file is a table with the one column `text`."""
    import pandas as pd

    names = [name for name in options_of(ReadOptions) if name != "column"]
    if unknown := sorted(set(options) - set(names)):
        cause = f"read_table has no option {unknown[0]!r}."
        raise SettingError(cause, f"Choose from: {', '.join(names)}.")
    parts = open_parts([Configured(source, ReadOptions(**options)) for source in sources])
    frames = list(_frames(parts))
    first = list(frames[0].columns)
    for part, frame in zip(parts, frames, strict=True):
        if set(frame.columns) != set(first):
            raise CorpusError(
                f"{part.source.name!r} has the columns {list(frame.columns)!r:.200}, but "
                f"{parts[0].source.name!r} has {first!r:.200}.",
                "Give files that have the same columns.",
            )
    return pd.concat(frames, ignore_index=True)


def _frames(parts: Sequence[Part]) -> Iterator[pd.DataFrame]:
    """Columns that differ only in case are spelled as in the first file."""
    import pandas as pd

    first: list[str] | None = None
    for part in parts:
        if isinstance(part, Table):
            part.find_all_columns()
            frame = pd.DataFrame(list(part), columns=part.columns, dtype=str)
        else:
            frame = pd.DataFrame({"text": list(part)}, dtype=str)
        names = list(frame.columns)
        first = first or names
        spelling = {name.casefold(): name for name in first if name not in names}
        renamed = [name if name in first else spelling.pop(name.casefold(), name) for name in names]
        yield frame.set_axis(renamed, axis="columns")


def field_name(column: str) -> str:
    """A column's name in lower case, without the fields that it is nested in."""
    return column.rpartition(".")[2].lower()


def columns_of(source: Source) -> list[str] | None:
    """A table's column names, or None for plain text. For several, the shared ones."""
    parts = open_parts([source])
    tables = [part for part in parts if isinstance(part, Table)]
    if len(tables) < len(parts):
        return None
    return _shared_columns(tables)


def text_blocks(source: Source) -> Iterator[Sequence[str]]:
    """The documents in blocks, with blank lines kept. A pipe's lines come as they arrive."""
    given = Input(source)
    options = given.options
    by_line = options.format in (None, "text") and options.unit in (None, "line", "code")
    asks_for_table = (options.column, options.separator, options.header_line) != (None, None, None)
    streams = by_line and not asks_for_table and bare(source) == STANDARD_INPUT
    if streams and (options.format or not begins_table(given.start(1000))):
        yield from line_blocks(given)
        return
    for part in _corpus(open_parts([source]), given.name).parts:
        if isinstance(part, PlainText) and part.unit == "line":
            yield from line_blocks(part.source)
        else:
            yield from (block.texts for block in blocks_of(part))


def open_parts(
    sources: Sequence[Source],
    column: str | None = None,
    *,
    counts: bool = False,
    tagged: bool = False,
) -> list[Part]:
    """A reader for each file. `counts` and `tagged` are those of `format_of`."""
    if not sources:
        raise CorpusError("No file was given.", "Give at least one text or CSV file.")
    files, warnings = [], FileWarnings()
    for source in sources:
        given = bare(source)
        name = given.name if isinstance(given, Upload) else str(given)
        for file in files_of(with_columns(source, column)):
            file.warnings, file.given_as = warnings, name if len(sources) > 1 else None
            files.append(file)
    with warnings.gathered():
        formats = [_format(file, counts=counts, tagged=tagged) for file in files]
        only_text = set(formats) <= {"text", "counts"}
        return [
            _part(file, format, counts=counts, only_text=only_text)
            for file, format in zip(files, formats, strict=True)
        ]


def _format(file: Input, *, counts: bool, tagged: bool) -> str:
    if file.is_plain and not file.options.format:
        return "text"
    named = bool(file.wanted_names)
    return format_of(file, counts=counts and not named, table_wanted=named, tagged=tagged)


def _part(file: Input, format: str, *, counts: bool, only_text: bool) -> Part:
    options = file.options
    if format == "counts":
        first = next(filter(str.strip, all_lines(file)), "")
        has_header = CountsFile(file).scheme is None and not COUNTS_LINE.fullmatch(first)
        return (has_header and counts_in(Table(file, "csv"), file)) or CountsFile(file)
    if format != "text":
        table = Table(file, format)
        may_count = counts and not file.wanted_names
        if not (may_count and (found := counts_in(table, file))):
            return table
        said = f"Reading {file.name!r} as word counts. To read it as text, give "
        file.warn("read-as-counts", Message(said, read_option("column"), "."))
        return found
    has_layout = (options.separator, options.header_line) != (None, None)
    if options.format or not (only_text and (has_layout or file.wanted_names)):
        return PlainText(file)
    # The options ask for a table, and no other file is one.
    with collect_notices():
        table = Table(file, "csv")
    named = filter(None, (options.column, *file.named_columns))
    if missing := [name for name in named if table.find(name) is None]:
        raise CorpusError(
            f"{file.name!r} has no header with a column {missing[0]!r}.",
            "To read it as plain text, do not name a column.",
        )
    return table


def _corpus(parts: Sequence[Part], name: str) -> Corpus:
    documents: list[Iterable[str]] = []
    readings: list[Reading | PlainText] = []
    tables = [part for part in parts if isinstance(part, Table)]
    for table in tables:
        # Report a missing group column before any warning about the text column.
        for column in table.source.named_columns:
            table.text_column(column)
    with parts[0].source.warnings.gathered():
        indexes = {table: table.text_column(table.source.options.column) for table in tables}
    for part in parts:
        source = part.source
        if isinstance(part, Table):
            index, named = indexes[part], source.options.column is not None
            documents.append(Column(part, index, named, part.holds_lists(index)))
            readings.append(replace(part.reading, column=part.columns[index]))
        elif isinstance(part, PlainText):
            documents.append(part)
            readings.append(part)
        else:
            readings.append(Reading(name=source.name, format="counts", encoding=source.encoding))
    files = [part.source for part in parts if not isinstance(part, CountsFile)]
    counts_files = [part for part in parts if isinstance(part, CountsFile)]
    return Corpus(documents, name, counts_files, readings, [f.given_as or f.name for f in files])
