"""Finding the header of a CSV file or a sheet, and taking the rows under it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from workbench.errors import CorpusError, Message, NamedOption
from workbench.text.options import listed
from workbench.text.sources import Input

# A row's cells, after the line on which it starts.
Record = tuple[int, list[str]]
# Columns that the user named, stripped and case-folded. A header is likely to have them.
Names = frozenset[str]
TEXT_NAMES = ("text", "content", "body", "sentence", "document", "review", "comment", "message")
_USUAL_NAMES = {*TEXT_NAMES, "id", "label", "split", "language", "lang", "tokens", "tags", "word"}
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,:/ T-]*%?")
_MISSING = ("", "na", "n/a", "nan", "null", "none", "-")
_MOST_TITLE_ROWS = 20
SAMPLED_ROWS = 200


@dataclass(frozen=True)
class TableHeader:
    # 0 if there is none.
    line: int
    columns: list[str]
    # Its last cell, blank or not, which rules most rows out as repeats of it.
    last: str


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def has_usual_name(cells: Sequence[str], wanted: Names) -> bool:
    names = {cell.strip().casefold() for cell in cells}
    return bool(names & (_USUAL_NAMES | wanted))


def find_header(records: Iterable[Record], source: Input, wanted: Names) -> TableHeader:
    name, given = source.name, source.options.header_line
    rows = (record for record in records if filled(record[1]) and record[0] >= (given or 0))
    sample = list(islice(rows, SAMPLED_ROWS))
    if given and (not sample or sample[0][0] != given):
        raise CorpusError(
            f"Line {given:,} of {name!r} is blank or missing.",
            Message("Give another ", NamedOption("header_line"), "."),
        )
    if not sample:
        raise CorpusError(f"{name!r} is empty.", "Give a file with a header and some rows.")
    place = 0 if given is not None else _after_titles([cells for _, cells in sample], wanted)
    line, cells = sample[place]
    is_header: bool | None = bool(given)
    if given is None:
        is_header = _is_header(cells, [row for _, row in sample[place + 1 :]], wanted)
        if place and is_header is False:
            raise CorpusError(
                f"{name!r} may start with a title, but line {line} does not look like a header.",
                Message(
                    "Give ",
                    NamedOption("header_line"),
                    ", or ",
                    NamedOption("format", "text"),
                    " to read whole lines.",
                ),
            )
        if place:
            source.notify(
                f"header on line {line}",
                Message(
                    f"Taking line {line} of {name!r} as its header, and skipping what is above it "
                    f"({sample[0][1][0]!r:.40}). If that is wrong, give ",
                    NamedOption("header_line"),
                    ".",
                ),
            )
        elif is_header is None:
            source.notify(
                "doubtful header",
                Message(
                    f"Taking line {line} of {name!r} as its header ({listed(cells, 3)}). "
                    f"If it is data, give ",
                    NamedOption("header_line", 0),
                    ".",
                ),
            )
        elif not is_header:
            source.notify(
                f"data on line {line}",
                Message(
                    f"{name!r} seems to have no header, so its first row is read as data. "
                    f"If it is a header, give ",
                    NamedOption("header_line", line),
                    ".",
                ),
            )
    if is_header is False:
        line, cells = 0, [""] * len(cells)
    columns = _column_names(cells)
    if twice := [column for column, times in Counter(columns).items() if times > 1]:
        raise CorpusError(
            f"{name!r} has two columns named {twice[0]!r:.60}.",
            Message(
                f"Rename one of them, or if line {line} is not the header, give ",
                NamedOption("header_line"),
                ".",
            ),
        )
    return TableHeader(line, columns, cells[-1].strip())


def rows_under(
    header: TableHeader, records: Iterable[Record], source: Input
) -> Iterator[list[str]]:
    name, width = source.name, len(header.columns)
    for line, cells in records:
        if line <= header.line:
            continue
        # A lone "" is how a writer tells an empty cell from a blank line.
        if not any(map(str.strip, cells)) and not (width == 1 and cells == [""]):
            continue
        if len(cells) != width:
            if len(cells) < width or filled(cells[width:]):
                raise CorpusError(
                    f"Line {line:,} of {name!r} has {len(cells)} cell{'s' if cells[1:] else ''}, "
                    f"but the {'header' if header.line else 'first row'} has {width}.",
                    Message(
                        "Quote cells that hold the separator or a line break, or give ",
                        NamedOption("separator"),
                        ", ",
                        NamedOption("header_line"),
                        " or ",
                        NamedOption("format", "text"),
                        ".",
                    ),
                )
            del cells[width:]
        if (
            width > 1
            and header.line
            and cells[-1].strip() == header.last
            and _repeats(cells, header)
        ):
            source.notify("repeated header", f"Skipped a repeat of the header in {name!r}.")
        else:
            yield cells


def _column_names(cells: Sequence[str]) -> list[str]:
    return [cell.strip() or f"column {number}" for number, cell in enumerate(cells, 1)]


def _repeats(cells: list[str], header: TableHeader) -> bool:
    """Files joined with cat keep their headers, each after its byte order mark."""
    first = cells[0][1:].strip('"') if cells[0].startswith("\ufeff") else cells[0]
    return _column_names([first, *cells[1:]]) == header.columns


def _after_titles(rows: Sequence[list[str]], wanted: Names) -> int:
    """A title is a row with another number of cells than the table, or with most left empty."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda cells: (widths[cells], cells))
    fullest = max(map(filled, rows))
    top = rows[:_MOST_TITLE_ROWS]
    for place, cells in enumerate(top):
        if has_usual_name(cells, wanted):
            sparser = all(filled(above) < filled(cells) for above in top[:place])
            alone = (
                place < 5
                and len(cells) == 1
                and cells[0].strip().casefold() in (wanted or {"text"})
            )
            if (sparser or alone) and _is_header(cells, rows[place + 1 :], wanted):
                return place
    for place, cells in enumerate(top):
        only_first = filled(cells) == 1 < fullest and bool(cells[0].strip())
        if len(cells) >= width and not only_first and 2 * filled(cells) >= fullest:
            return place
    return 0


def _is_numbered_by_pandas(cells: Sequence[str], below: Sequence[list[str]]) -> bool:
    """Columns that were never named are saved as 0, 1 and so on, after a blank for the index."""
    names = list(cells[1:] if cells[0] == "" else cells)
    if not names or names != [str(number) for number in range(len(names))]:
        return False
    columns = list(zip(*below, strict=True))[-len(names) :]
    return any(not any(map(_NUMBER.fullmatch, column[:3])) for column in columns)


def _is_header(cells: Sequence[str], below: Sequence[list[str]], wanted: Names) -> bool | None:
    """None where nothing tells."""
    below = [row for row in below if len(row) == len(cells) and row != cells]
    if _is_numbered_by_pandas(cells, below):
        return None
    like_data = False
    for index, cell in enumerate(map(str.strip, cells)):
        column = [row[index].strip() for row in below]
        values = [value for value in column if value.lower() not in _MISSING]
        if cell.lower() in _MISSING:
            continue
        if cell.casefold() in ("text", *wanted):
            return True
        if _NUMBER.fullmatch(cell) or cell in column:
            like_data = True
        elif has_usual_name([cell], wanted) or (values[1:] and all(map(_NUMBER.fullmatch, values))):
            return True
        elif len(cell.split()) > 3 or len(cell) > 40 or cell[-1] in ".!?。":
            like_data = True
    return False if like_data else None
