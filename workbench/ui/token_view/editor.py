"""A text box that reports every keystroke, which `st.text_area` cannot do.

The browser owns the text while the user types: writing each answer back would undo the keys pressed
since. Python replaces it only by raising the revision, and ignores edits of an older one.
"""

import re
from dataclasses import dataclass

import streamlit as st

from workbench.errors import notify
from workbench.ui.token_view.mounting import mount

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class _Box:
    text: str
    revision: int = 0


def live_editor(label: str, text: str, *, key: str) -> str:
    """Show `text`, and return it as edited. Pass that back next time, or another to replace it."""
    box: _Box = st.session_state.setdefault(f"{key}-box", _Box(text))
    if text != _whole(box.text):
        box.text, box.revision = text, box.revision + 1
    _take_edit(box, key)
    data = {"label": label, "text": box.text, "revision": box.revision}
    mount("editor", data, key=key, on_edit_change=lambda: None)
    # After a restart of the server, what the browser holds is known only once it is mounted.
    _take_edit(box, key)
    if half := _SURROGATE.search(box.text):
        notify(
            f"The text has half of a character (the lone surrogate U+{ord(half[0]):04X}), "
            "which no tokenizer can read. It is split as \ufffd instead."
        )
    return _whole(box.text)


def _take_edit(box: _Box, key: str) -> None:
    edit = st.session_state.get(key, {}).get("edit")
    if edit and edit["revision"] >= box.revision:
        box.text, box.revision = edit["text"], edit["revision"]


def _whole(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
