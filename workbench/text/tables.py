"""CSV and TSV files with a header. Cells stay text, and a doubtful row is refused by its line."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from workbench.errors import CorpusError, notify
from workbench.text.lines import lines_with_ends
from workbench.text.sources import Input

_SEPARATORS = ",\t;|"
_TEXT_NAMES = ("text", "content", "body", "sentence", "document", "review", "comment", "message")
_SAMPLED_ROWS = 200
_QUOTING = 'Put such a cell in "quotes", and double each quote inside it.'

# The default refuses a cell of over 128 KB, which is an ordinary size for a document.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


class Table:
    """The rows under a header, read afresh on each pass."""

    def __init__(self, source: Input) -> None:
        self.name = source.name
        self._source = source
        self._skipped, self._separator = _layout(source)
        line, header = next(self._records(), (0, []))
        names = [cell.strip() for cell in header]
        if not any(names):
            raise CorpusError(f"{self.name!r} has no header. Put the column names on line 1.")
        if len(names) > 1 and not any(names[1:]):
            raise CorpusError(
                f"Line {line} of {self.name!r} looks like a title, since it names only one of "
                f"{len(names)} columns. Delete what is above the header, or name every column."
            )
        self.columns = [name or f"column {number}" for number, name in enumerate(names, 1)]
        if twice := [name for name in self.columns if self.columns.count(name) > 1]:
            raise CorpusError(
                f"{self.name!r} has two columns named {twice[0]!r:.60}. Rename one of them."
            )

    def __iter__(self) -> Iterator[list[str]]:
        width = len(self.columns)
        for line, cells in islice(self._records(), 1, None):
            if len(cells) == width:
                yield cells
            elif width == 1 and not cells:
                yield [""]
            elif len(cells) > 1 or "".join(cells).strip():
                raise CorpusError(
                    f"Line {line:,} of {self.name!r} has {len(cells)} "
                    f"cell{'s' if cells[1:] else ''}, but the header has {width}. Start with the "
                    f"header, and quote cells that hold {self._separator!r} or a line break; "
                    "or name the file .txt to read whole lines."
                )

    def find(self, column: str) -> int | None:
        """The column of exactly this name, or else the only one that differs in case or spaces."""
        if column in self.columns:
            return self.columns.index(column)
        wanted = column.strip().casefold()
        near = [index for index, name in enumerate(self.columns) if name.casefold() == wanted]
        return near[0] if len(near) == 1 else None

    def text_column(self, column: str | None) -> int:
        index = self._evident_column() if column is None else self.find(column)
        if index is None:
            fault = "no evident text column" if column is None else f"no column {column!r}"
            raise CorpusError(
                f"{self.name!r} has {fault}. Choose the column from: {_listed(self.columns)}."
            )
        if column is None:
            notify(f"Reading the column {self.columns[index]!r:.80} of {self.name!r}.")
        return index

    def _evident_column(self) -> int | None:
        rows = list(islice(self, _SAMPLED_ROWS))
        if len(self.columns) == 1:
            return 0
        if (index := self.find("text")) is not None:
            return index
        letters = [
            sum(sum(map(str.isalpha, row[index][:1000])) for row in rows)
            for index in range(len(self.columns))
        ]
        second, most = sorted(letters)[-2:]
        index = letters.index(most)
        lead = 1 if self.columns[index].casefold() in _TEXT_NAMES else 3
        return index if most > lead * second else None

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The header and each row, with the line on which it starts."""
        lines = islice(lines_with_ends(self._source), self._skipped, None)
        reader = csv.reader(lines, delimiter=self._separator, strict=True)
        line = self._skipped + 1
        try:
            for cells in reader:
                yield line, cells
                line = self._skipped + reader.line_num + 1
        except csv.Error as error:
            raise CorpusError(
                f"Line {line:,} of {self.name!r} has a cell that opens with a quote and does not "
                f"end with one. {_QUOTING}"
            ) from error


def _layout(source: Input) -> tuple[int, str]:
    """How many lines come before the header, and the separator."""
    declared = ""
    for skipped, line in enumerate(lines_with_ends(source)):
        if excel_hint := re.fullmatch(r'"?sep=([^"\r\n])"?[\r\n]*', line, re.IGNORECASE):
            declared = excel_hint[1]
        elif line.strip(_SEPARATORS + " \r\n"):
            unquoted = re.sub(r'"[^"]*"', "", line)
            tabbed = "\t" in unquoted or not any(mark in unquoted for mark in _SEPARATORS)
            if tabbed and source.name.lower().endswith((".tsv", ".tab")):
                return skipped, declared or "\t"
            return skipped, declared or max(_SEPARATORS, key=unquoted.count)
    raise CorpusError(f"{source.name!r} is empty. Give a file with a header and some rows.")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 20} more" if names[20:] else ""
    return ", ".join(f"{name!r:.60}" for name in names[:20]) + more
