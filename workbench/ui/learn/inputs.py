"""A step's inputs, as controls in a row."""

from typing import Any

import streamlit as st

from workbench.errors import notify
from workbench.lesson.step import Input
from workbench.ui.learn.open_lesson import held
from workbench.ui.session import links
from workbench.ui.session.edited_text import EditedText
from workbench.ui.session.tab import current_tab
from workbench.ui.widgets import messages
from workbench.ui.widgets.live_editor import live_editor

_MOST_BUTTONS = 5


def draw_input(each: Input) -> Any:
    """Its value outlasts a visit to another step. A text that cannot be used gives the example."""
    held(each, shown=True)
    details: dict[str, Any] = {"key": each.key, "persist_state": "session"}
    if not each.options:
        text = _text(each, details)
        if fault := each.fault(text):
            notify(f"The text {fault}, so the example is shown.", "example-shown")
        return each.default if fault else text
    if len(each.options) <= _MOST_BUTTONS:
        details |= {"format_func": each.label_of, "required": True}
        return st.segmented_control(each.label, each.options, **details)
    if each.labels:
        return st.selectbox(each.label, each.options, format_func=each.label_of, **details)
    return st.number_input(each.label, each.options[0], each.options[-1], width=180, **details)


def _text(each: Input, details: dict[str, Any]) -> str:
    # A link's `text` fills the step's boxes in their order.
    link, key = current_tab().link, each.key
    if "text" in link and not each.follows:
        first, *rest = link.pop("text")
        link.update({"text": rest} if rest else {})
        with messages.reporting():
            st.session_state[key] = links.whole_text(first)
    if each.lines:
        with st.popover(each.label, icon=":material/edit:"), st.container(width=640):
            label = "One on each line. Ctrl+Enter applies them."
            return str(st.text_area(label, height="content", **details))
    edited: EditedText = st.session_state.setdefault(f"{key}-edited", EditedText(each.default))
    # The editor may be ahead of the last run, so only a change from elsewhere replaces it.
    if (given := st.session_state[key]) != st.session_state.get(f"{key}-seen", each.default):
        edited.replace(given)
    with st.container(key=f"lesson_box_{each.name}"):
        typed = live_editor(each.label, edited, key=f"{key}-editor")
    st.session_state.update({key: typed, f"{key}-seen": typed})
    return typed
