"""Buttons that save a picture made of HTML as SVG or PNG. The browser does it, in saving.js."""

from collections.abc import Iterable
from functools import cache
from html import escape
from importlib.resources import files


def buttons(name: str, of: str, formats: Iterable[str] = ("SVG", "PNG")) -> str:
    """They save the nearest element that matches the CSS selector `of`, in a file of that `name`.

    The page must have `script()` and `styles()`. An element marked `data-unsaved` is left out.
    """
    each = (
        f'<button type="button" value="{kind.lower()}" title="Download the picture as {kind}">'
        f"{kind}</button>"
        for kind in formats
    )
    return (
        f'<span class="wb-save" data-unsaved data-name="{escape(name)}" data-of="{escape(of)}">'
        f"{''.join(each)}</span>"
    )


@cache
def script() -> str:
    return files(__package__).joinpath("saving.js").read_text(encoding="utf-8")


@cache
def styles() -> str:
    return files(__package__).joinpath("saving.css").read_text(encoding="utf-8")
