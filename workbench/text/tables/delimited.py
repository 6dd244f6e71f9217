"""CSV and TSV files. Cells stay text, and a doubtful row is refused by its line."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice

from workbench.errors import CorpusError, Message, NamedOption
from workbench.text.options import Reading
from workbench.text.reading.lines import runs_of_lines, split_keeping_ends, too_long
from workbench.text.sources import Input
from workbench.text.tables.headers import (
    SAMPLED_ROWS,
    Names,
    Record,
    filled,
    find_header,
    has_usual_name,
    rows_under,
)
from workbench.text.tables.rows import RowReader

EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]*', re.IGNORECASE)
# Where two fit equally well, the earlier is less likely to be punctuation.
_SEPARATORS = "\t;|,"
_SAMPLED_LINES = 1000

# The default refuses a cell of over 128 KB, which is an ordinary size for a document.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


class DelimitedRows(RowReader):
    def __init__(self, source: Input, format: str, wanted: Names) -> None:
        self._source = source
        lines = list(islice(self._lines(), _SAMPLED_LINES))
        first = next((place for place, line in enumerate(lines) if line.strip()), 0)
        hint = EXCEL_HINT.fullmatch(lines[first]) if lines else None
        self._skipped = first + 1 if hint else 0
        quoting = source.options.quoting
        below = lines[max((source.options.header_line or 0) - 1, 0) :]
        self._separator = (
            source.options.separator
            or (hint[1] if hint else None)
            or ("\t" if source.options.format == "tsv" else None)
            or _separator(below, format, wanted, raw=quoting == "none")
        )
        self._raw = quoting == "none" or (
            quoting is None and self._separator == "\t" and self._has_raw_quotes()
        )
        self._padded = False
        self._header = find_header(self._records(strict=False), source, wanted)
        if 0 < self._header.line <= len(lines) and self._separator != "\t":
            _, *later = lines[self._header.line - 1].split(self._separator)
            # As typed by hand: id, text
            self._padded = bool(later) and all(cell.startswith(" ") for cell in later)
        self.reading = Reading(
            name=source.name,
            format="tsv" if self._separator == "\t" else "csv",
            encoding=source.encoding,
            separator=self._separator,
            quoting="none" if self._raw else quoting,
            header_line=self._header.line,
            columns=tuple(self._header.columns),
        )

    def __iter__(self) -> Iterator[list[str]]:
        return rows_under(self._header, self._records(strict=True), self._source)

    def _lines(self) -> Iterator[str]:
        return chain.from_iterable(split_keeping_ends(t) for t, _ in runs_of_lines(self._source))

    def _records(self, *, strict: bool) -> Iterator[Record]:
        line, unfinished = self._skipped + 1, 0

        def runs() -> Iterator[Iterator[str]]:
            nonlocal unfinished
            for text, _ in runs_of_lines(self._source):
                # An unclosed quote would otherwise draw the rest of the file into one cell.
                if unfinished > self._source.limits.document_characters:
                    raise too_long(self._source, line, "The row on line")
                before = line
                yield split_keeping_ends(text)
                unfinished = unfinished + len(text) if line == before else 0

        reader = csv.reader(
            islice(chain.from_iterable(runs()), self._skipped, None),
            delimiter=self._separator,
            quoting=csv.QUOTE_NONE if self._raw else csv.QUOTE_MINIMAL,
            skipinitialspace=self._padded,
            strict=strict,
        )
        try:
            for cells in reader:
                last = self._skipped + reader.line_num
                if last > line and strict:
                    self._warn_of_joined_rows(cells, line, last)
                yield line, cells
                line = last + 1
        except csv.Error as error:
            raise CorpusError(
                f"Line {line:,} of {self._source.name!r} has a cell that opens with a quote and "
                "does not end with one.",
                Message(
                    'Put such a cell in "quotes" and double each quote inside it, or give ',
                    NamedOption("quoting", "none"),
                    " if quotes are only text, or ",
                    NamedOption("format", "text"),
                    " to read whole lines.",
                ),
            ) from error

    def _warn_of_joined_rows(self, cells: list[str], first: int, last: int) -> None:
        """Two stray quotes make one cell of all the rows between them."""
        mark = self._separator
        if self._source.options.quoting or len(cells) < 2:
            return
        # Commas are common in real text, so only a quote that stands alone raises the doubt.
        if mark != "\t" and not any(cell.startswith((mark, "\r", "\n")) for cell in cells):
            return
        if all(line.count(mark) == len(cells) - 1 for line in mark.join(cells).split("\n")):
            self._source.notify(
                "joined lines",
                Message(
                    f"Quotes in {self._source.name!r} join lines {first:,} to {last:,} "
                    "into one row. "
                    f"If each is a row, give ",
                    NamedOption("quoting", "none"),
                    ".",
                ),
            )

    def _has_raw_quotes(self) -> bool:
        """Many TSV files have no quoting, so that a quote in them is only a character."""
        runs = dropwhile(lambda text: '"' not in text, (t for t, _ in runs_of_lines(self._source)))
        quoted = dropwhile(
            lambda x: '"' not in x, chain.from_iterable(map(split_keeping_ends, runs))
        )
        lines = [line.rstrip("\r\n") for line in islice(quoted, _SAMPLED_LINES) if line.strip()]
        if len({line.count("\t") for line in lines}) != 1:
            return False
        cells = [cell for line in lines for cell in line.split("\t") if '"' in cell]
        if all(_is_quoted(cell) for cell in cells):
            self._warn_of_needless_quotes(lines)
            return False
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter="\t", strict=True))
        # Quotes that pair up around a tab or a line break were put there by a writer.
        first = next((line for line in self._lines() if "\t" in line), "")
        around_breaks = rows and (len(rows) < len(lines) or len(rows[0]) <= lines[0].count("\t"))
        if not around_breaks or {len(row) for row in rows} != {first.count("\t") + 1}:
            return True
        # A writer's cell seldom holds just the tabs that make each of its lines a whole row.
        whole_rows = lines[0].count("\t") == first.count("\t")
        if raw := whole_rows and ("\t" in first or cells[0] == '"'):
            self._source.notify(
                "raw quotes",
                Message(
                    f"Reading the quotes in {self._source.name!r} as text, since each "
                    "line is a whole "
                    f"row. If they enclose cells, give ",
                    NamedOption("quoting", "minimal"),
                    ".",
                ),
            )
        return raw

    def _warn_of_needless_quotes(self, lines: Sequence[str]) -> None:
        """A writer quotes all of a column's text, or else only the cells that need it."""
        for column in zip(*(line.split("\t") for line in lines), strict=True):
            needless = [cell for cell in column if re.fullmatch('"[^",;]+"', cell)]
            if needless and any('"' not in cell and re.search("[a-z]", cell) for cell in column):
                self._source.notify(
                    "needless quotes",
                    Message(
                        f"Reading {needless[0]!r:.40} in {self._source.name!r} without its quotes. "
                        f"If they are part of the text, give ",
                        NamedOption("quoting", "none"),
                        ".",
                    ),
                )
                return


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")


def _separator(lines: Sequence[str], format: str, wanted: Names, *, raw: bool) -> str:
    """The one that shows a usual column name, or else cuts the most rows into equal cells."""
    usual = "\t" if format == "tsv" else ","
    fits = {}
    for mark in _SEPARATORS:
        records = csv.reader(
            lines, delimiter=mark, quoting=csv.QUOTE_NONE if raw else csv.QUOTE_MINIMAL
        )
        rows = list(islice(filter(filled, records), SAMPLED_ROWS))
        if not rows:
            continue
        if len(rows[0]) == 1 and has_usual_name(rows[0], wanted) and mark == usual:
            return usual
        width, count = Counter(map(len, rows)).most_common(1)[0]
        named = has_usual_name(rows[0], wanted) and len(rows[0]) > 1
        named = named or any(len(r) == width > 1 and has_usual_name(r, wanted) for r in rows[:20])
        if named or len(rows[0]) > 1 or width > 1:
            even = count / len(rows) if width > 1 else 0
            # In a file named as TSV, commas are punctuation unless a header says otherwise.
            if named or format != "tsv" or mark == "\t":
                fits[mark] = (named, even, mark == "\t", width)
    return max(fits, key=fits.__getitem__, default=usual)
