"""One sheet of an xlsx workbook."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from workbench.errors import CorpusError
from workbench.limits import shown_bytes
from workbench.text.options import Reading, listed, option
from workbench.text.reading.decompression import refusing_damage
from workbench.text.reading.gathering import open_zip
from workbench.text.sources import Input
from workbench.text.tables.headers import Names, Record, find_header, rows_under
from workbench.text.tables.number_formats import formatted
from workbench.text.tables.rows import Rows, cell_text
from workbench.text.tables.workbook_marks import FORMULA, MARK, MarkedWorkbook

_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d+)[^<>]*(?<!/)>""")
_SHARED_STRING_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,10})""")
# What the workbook library spends on each cell of the rectangle, even an empty one.
_CELL_BYTES = 32
_EXCEL_DIGITS = 15
_UNCALCULATED = (
    "is a formula with no saved result, and is read as it was typed. "
    "For the result, open the workbook in Excel and save it."
)
_UNFORMATTED = (
    "has a number format that is not applied, and is read as the plain number. "
    "For what Excel shows, save the sheet as CSV."
)


class WorkbookRows(Rows):
    def __init__(self, source: Input, wanted: Names) -> None:
        from python_calamine import CalamineWorkbook, SheetVisibleEnum

        self._source, name = source, source.name
        with refusing_damage(name, "an xlsx workbook"):
            marked = MarkedWorkbook(_parts_within_limits(source))
            self._formats = marked.formats
            book = CalamineWorkbook.from_filelike(marked.file())
            sheets = book.sheet_names
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if (given := source.options.sheet) is not None:
                shown = [_named_sheet(sheets, str(given), name)]
            for sheet in shown or sheets:
                self._grid = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
                if self._grid:
                    break
            if given is None and sheets[1:]:
                source.notify(
                    f"sheet {sheet}",
                    f"Reading the sheet {sheet!r} of {name!r}, which has {listed(sheets)}. "
                    f"For another, give {option('sheet')}.",
                )
            self._resolve_marks()
            # Empty columns to the left of the table are a margin.
            firsts = (next((i for i, v in enumerate(r) if v != ""), len(r)) for r in self._grid)
            self._margin = min(firsts, default=0)
        self._header = find_header(self._records(), source, wanted)
        self.reading = Reading(
            name=name,
            format="xlsx",
            header_line=self._header.line,
            sheet=sheet,
            sheets=tuple(sheets),
            columns=tuple(self._header.columns),
        )

    def __iter__(self) -> Iterator[list[str]]:
        return rows_under(self._header, self._records(), self._source)

    def _records(self) -> Iterator[Record]:
        for line, values in enumerate(self._grid, 1):
            if any(cells := list(map(_shown, values[self._margin :]))):
                yield line, cells

    def _resolve_marks(self) -> None:
        # For each doubt, the first cell that raises it and how many do.
        doubts: dict[str, tuple[str, int]] = {}
        for line, values in enumerate(self._grid, 1):
            for place, value in enumerate(values):
                if isinstance(value, str) and value.startswith(MARK):
                    values[place], doubt = self._unmarked(value)
                    if doubt:
                        first, count = doubts.get(doubt) or (f"{_letters(place)}{line}", 0)
                        doubts[doubt] = first, count + 1
        for doubt, (first, count) in doubts.items():
            more = f" (like {count - 1:,} more)" if count > 1 else ""
            self._source.notify(doubt, f"Cell {first} of {self._source.name!r}{more} {doubt}")

    def _unmarked(self, value: str) -> tuple[str, str | None]:
        key, _, content = value.removeprefix(MARK).partition(" ")
        if key == FORMULA:
            # pandas saves any text that begins with = in this way.
            return f"={content}", _UNCALCULATED
        with suppress(ValueError):
            content = _shown(float(content))
            if content and (text := formatted(Decimal(content), self._formats[key])) is not None:
                return text, None
        return content, _UNFORMATTED


def _shown(value: object) -> str:
    """Excel shows 0.1 + 0.2 as 0.3."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.timedelta) and value.days > 0:
        # 36:00:00, and not "1 day, 12:00:00".
        hours, rest = str(value - datetime.timedelta(value.days)).split(":", 1)
        return f"{24 * value.days + int(hours)}:{rest}"
    return cell_text(float(f"{value:.{_EXCEL_DIGITS}g}") if isinstance(value, float) else value)


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _named_sheet(sheets: list[str], given: str, name: str) -> str:
    for sheet in sheets:
        if sheet.strip().casefold() == given.strip().casefold():
            return sheet
    if given in (numbers := [str(number) for number in range(1, len(sheets) + 1)]):
        return sheets[numbers.index(given)]
    raise CorpusError(
        f"{name!r} has no sheet {given!r:.60}.",
        f"Choose {option('sheet')} from: {listed(sheets)}.",
    )


def _parts_within_limits(source: Input) -> dict[str, bytes]:
    """The library loads a whole sheet, and ends the process if memory runs out."""
    most = source.limits.whole_file_bytes
    with open_zip(source) as archive, refusing_damage(source.name, "an xlsx workbook"):
        if "xl/workbook.xml" not in archive.namelist():
            raise CorpusError(
                f"{source.name!r} is an archive or an Office document, but not an xlsx workbook.",
                "Save it as text, CSV or xlsx.",
            )
        entries = [entry for entry in archive.infolist() if "/media/" not in entry.filename]
        size = sum(entry.file_size for entry in entries)
        if size <= (most := min(most, source.limits.unpacked_bytes)):
            parts = {entry.filename: archive.read(entry) for entry in entries}
            shared = b"".join(xml for name, xml in parts.items() if "sharedstr" in name.lower())
            lengths = list(map(len, re.split(rb"[/:]si>", shared)))
            size = max(_loaded_size(xml, lengths) for xml in parts.values())
    if size > most:
        raise CorpusError(
            f"{source.name!r} unpacks to more than the limit of {shown_bytes(most)} for a "
            "workbook.",
            "Delete any stray cells far from the table, or save the sheet as CSV.",
        )
    return parts


def _loaded_size(xml: bytes, string_lengths: list[int]) -> int:
    rows, last = 0, b""
    for cell in _FILLED_CELL.finditer(xml):
        rows = max(rows, int(cell[2]))
        if (len(cell[1]), cell[1]) > (len(last), last):
            last = cell[1]
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(last[:8].upper()[::-1]))
    uses = (int(use[1]) for use in _SHARED_STRING_USE.finditer(xml))
    strings = sum(string_lengths[use] for use in uses if use < len(string_lengths))
    return rows * columns * _CELL_BYTES + strings
