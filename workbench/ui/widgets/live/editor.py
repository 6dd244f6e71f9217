"""A text box that reports every keystroke, which `st.text_area` cannot do."""

from pathlib import Path

import streamlit as st

from workbench.ui.server import websocket as line
from workbench.ui.session.edited_text import Draft
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.live.shortcut import Shortcut

_FOLDER = Path(__file__).parent


def live_editor(label: str, draft: Draft, *, key: str, shortcut: Shortcut | None = None) -> str:
    """Show the draft, and return its text as edited. A shortcut ends that of the last run."""
    if last := st.session_state.get(f"{key}-shortcut"):
        last.close()
    st.session_state[f"{key}-shortcut"] = shortcut
    draft.take(st.session_state.get(key, {}).get("edit"))
    data = {"label": label, **draft.version._asdict()}
    if line.is_served():
        data |= {"line": line.NAME, "longest": line.LONGEST_MESSAGE, "secret": draft.secret}
        data["ticket"] = shortcut and shortcut.ticket
    mount("editor", data, key=key, folder=_FOLDER, on_edit_change=lambda: None)
    # After a restart of the server, what the browser holds is known only once it is mounted.
    draft.take(st.session_state.get(key, {}).get("edit"))
    return draft.version.readable()
