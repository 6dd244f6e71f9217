"""Templates that escape every value, and charts that need no script."""

from pathlib import Path
from typing import Any

import regex
from jinja2 import Environment, FileSystemLoader, StrictUndefined

SHARED_TEMPLATES = Path(__file__).with_name("templates")
SHARED_STYLES = SHARED_TEMPLATES / "shared.css"
# What would act on the rest of a line, and what an entry could hide besides.
_ACTIVE = regex.compile(r"[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]")
_UNSEEN = regex.compile(r"(?! )[\p{Cc}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")
_CHART_WIDTH = 340


def with_marks(text: str) -> str:
    """An entry, with each character that draws nothing spelled out."""
    return _UNSEEN.sub(_spelled, text)


def plain(text: str) -> str:
    return _ACTIVE.sub(_spelled, text)


def environment(*folders: Path) -> Environment:
    """Finds templates in these folders, and then among the shared ones."""
    made = Environment(
        loader=FileSystemLoader([*folders, SHARED_TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"with_marks": with_marks, "plain": plain, "count": "{:,}".format}
    return made


_SHARED = environment()


def shared_part(name: str, *arguments: object) -> str:
    """The HTML of a macro in shared.html."""
    return str(getattr(_SHARED.get_template("shared.html").module, name)(*arguments))


def chart_svg(specification: dict[str, Any]) -> str:
    import vl_convert

    style = {"view": {"stroke": None}, "axis": {"gridColor": "#e8e8ea", "titleFontWeight": 400}}
    sized = specification | {"width": _CHART_WIDTH, "config": style}
    return vl_convert.vegalite_to_svg(sized, allowed_base_urls=[])


def _spelled(found: regex.Match[str]) -> str:
    return {"\n": "↵", "\t": "⇥"}.get(found[0], f"⟨U+{ord(found[0]):04X}⟩")
