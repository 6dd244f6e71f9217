"""Marking the cells of a workbook that its library, calamine, would misread.

It reads an error such as #N/A, or a formula that was never worked out, as empty, and tells nothing
of number formats. So in a copy of the file those cells become text, under a mark that says which.
"""

import io
import re
import secrets
import zipfile
from xml.parsers import expat

from workbench.text.tables.number_formats import is_number_format

# Unguessable, so that no text of the user's begins with it.
MARK = f"~{secrets.token_hex(6)}~"
FORMULA = "="
_BUILT_IN = {
    **dict.fromkeys([0, *range(14, 23), 45, 46, 47, 49], "General"),
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 48: "##0.0E+0"},
    **dict.fromkeys([37, 38], "#,##0;(#,##0)"),
    **dict.fromkeys([39, 40], "#,##0.00;(#,##0.00)"),
}
# The other built-in formats depend on the country in which the file is opened.
_LOCAL = "[local]"
_CELL = re.compile(
    rb"""<(?P<prefix>(?:\w{1,20}:)?)c(?![^<>]*\st=["'](?:s|inlineStr)["'])(?P<tag>(?:\s[^<>]*)?)>
    \s*+(?P<computed><(?P=prefix)f\b[^<>]*(?:/>|>(?P<formula>[^<]*)</(?P=prefix)f>))?
    \s*+(?:<(?P=prefix)v\b[^<>]*(?:/>|>(?P<value>[^<]*)</(?P=prefix)v>))?\s*</(?P=prefix)c>""",
    re.VERBOSE,
)
_TYPE = re.compile(rb"""\st=["'](\w*)["']""")
_STYLE = re.compile(rb"""\ss=["'](\d{1,9})["']""")
_ERROR_OR_FORMULA = (b'"e"', b"'e'", b"<f>", b"<f ", b":f>", b":f ")
_TO_BE_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


class MarkedWorkbook:
    """A marked cell reads MARK, then FORMULA or a key of `formats`, a space and its content."""

    def __init__(self, parts: dict[str, bytes]) -> None:
        self._parts = parts
        self.formats = _number_formats(parts.get("xl/styles.xml", b""))
        # XlsxWriter saves 0 for each formula, and asks Excel to work them all out.
        self._zero_is_unknown = bool(_TO_BE_CALCULATED.search(parts["xl/workbook.xml"]))

    def file(self) -> io.BytesIO:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            while self._parts:
                name, xml = self._parts.popitem()
                if b"sheetData" in xml and (
                    self.formats or any(s in xml for s in _ERROR_OR_FORMULA)
                ):
                    xml = _CELL.sub(self._marked, xml)
                archive.writestr(name, xml)
        file.seek(0)
        return file

    def _marked(self, cell: re.Match[bytes]) -> bytes:
        prefix, tag, computed, formula, value = cell.groups(b"")
        kind = found[1] if (found := _TYPE.search(tag)) else b"n"
        unknown = (not value and kind != b"str") or (value == b"0" and self._zero_is_unknown)
        if computed and unknown:
            value = f"{MARK}{FORMULA} ".encode() + formula
        elif kind == b"n" and value and (style := _STYLE.search(tag)):
            if (key := style[1].decode()) not in self.formats:
                return cell[0]
            value = f"{MARK}{key} ".encode() + value
        elif kind != b"e":
            return cell[0]
        tag = _TYPE.sub(b"", tag)
        return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (prefix, tag, prefix, value, prefix, prefix)


def _number_formats(styles: bytes) -> dict[str, str]:
    """The format of each style that has one for numbers, by the style's place in the list."""
    codes = {str(number): code for number, code in _BUILT_IN.items()}
    used: list[str] = []
    section = ""

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal section
        name = name.rpartition(":")[2]
        if name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = name
        elif (section, name) == ("numFmts", "numFmt"):
            codes[attributes.get("numFmtId", "")] = attributes.get("formatCode", "")[:255]
        elif (section, name) == ("cellXfs", "xf"):
            used.append(attributes.get("numFmtId", "0"))

    def refuse_entities(*_: object) -> None:
        raise ValueError("its styles declare an entity")

    if styles:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EntityDeclHandler = start, refuse_entities
        parser.Parse(styles, True)
    numeric = {key: codes.get(key, _LOCAL) for key in set(used)}
    numeric = {key: code for key, code in numeric.items() if is_number_format(code)}
    return {str(place): numeric[key] for place, key in enumerate(used) if key in numeric}
