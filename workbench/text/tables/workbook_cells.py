"""The text of a workbook's cell, as Excel shows it."""

import datetime
import re
from decimal import Decimal
from typing import Any

from workbench.text.tables.number_formats import formatted, is_number_format
from workbench.text.tables.rows import cell_text

_EXCEL_DIGITS, _LONGEST_FORMAT = 15, 255
# How a workbook spells control characters, such as the CR of pasted text. openpyxl leaves these.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_UNFORMATTED = (
    "has a number format that is not applied, and is read as the plain number. "
    "For what Excel shows, save the sheet as CSV."
)
_PERHAPS_NO_DATE = (
    "has a date format, and is read as #VALUE!. "
    "If it holds a number that is no date, give it the format General."
)


def text_of(cell: Any) -> tuple[str, str | None]:
    """The text of one of openpyxl's cells, and a notice if Excel may show another."""
    value = cell.value
    if isinstance(value, str):
        # openpyxl turns a number beyond the calendar into this error.
        doubt = _PERHAPS_NO_DATE if value == "#VALUE!" and _has_date_format(cell) else None
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value), doubt
    text = _plain(value)
    if cell.data_type != "n" or not text:
        return text, None
    code = cell.number_format[:_LONGEST_FORMAT]
    if code == "General":
        # openpyxl gives this too for the built-in formats that depend on the country.
        return text, _UNFORMATTED if cell.style_array.numFmtId else None
    if is_number_format(code):
        shown = formatted(Decimal(text), code)
        return (text, _UNFORMATTED) if shown is None else (shown, None)
    return text, None


def _has_date_format(cell: Any) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return is_date_format(cell.number_format)


def _plain(value: object) -> str:
    """Excel shows 0.1 + 0.2 as 0.3."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.timedelta) and value.days > 0:
        # 36:00:00, and not "1 day, 12:00:00".
        hours, rest = str(value - datetime.timedelta(value.days)).split(":", 1)
        return f"{24 * value.days + int(hours)}:{rest}"
    if isinstance(value, int | float):
        value = float(f"{value:.{_EXCEL_DIGITS}g}")
    return cell_text(value)
