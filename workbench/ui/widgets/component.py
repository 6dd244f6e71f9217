"""Mounting the browser side of a component, whose script and styles are files beside its code."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

_FOLDER = Path(__file__).parent


def mount(
    name: str,
    data: Mapping[str, Any],
    *,
    key: str,
    folder: Path = _FOLDER,
    base_styles: Path | None = None,
    base_script: str = "",
    ticket: str | None = None,
    **callbacks: Callable[[], None],
) -> None:
    """`base_styles` and `base_script` are shared with others, and come before its own.

    With the `ticket` of a shortcut, a component that calls `follow` is redrawn from its answers.
    """
    if ticket:
        data = {**data, "ticket": ticket, "part": key}
    js = _source(_FOLDER / "follow.js") + base_script + _source(folder / f"{name}.js")
    css = (_source(base_styles) if base_styles else "") + _source(folder / f"{name}.css")
    # Registered on each run, because a registration lasts only as long as one Streamlit runtime.
    component: Callable[..., object] = st.components.v2.component(
        f"wb_{name}", js=js, css=css, isolate_styles=False
    )
    # Given anything but bytes, Streamlit imports pandas to look for data frames in it.
    component(key=key, data=json.dumps(data, separators=(",", ":")).encode(), **callbacks)


@cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def live_markup(part: Mapping[str, Any], *, key: str, ticket: str) -> None:
    """Nothing sanitises the part's `html`, so all of the user's text in it must be escaped."""
    mount("markup", part, key=key, ticket=ticket)
