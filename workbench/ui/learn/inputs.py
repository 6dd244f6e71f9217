"""The text that a learner can change. One that cannot teach gives way to the step's example."""

import streamlit as st

from workbench.errors import notify
from workbench.ui.session import links
from workbench.ui.session.edited_text import EditedText
from workbench.ui.widgets.live.editor import live_editor

LONGEST_SENTENCE, LONGEST_CORPUS = 200, 2000


def projected() -> bool:
    """In large type a step must fit a projector, so it keeps less on the screen at once."""
    return bool(st.session_state.get(links.LARGE_TYPE))


def lesson_text(
    label: str, example: str, *, key: str, lines: bool = False, in_links: bool = True
) -> str:
    """One sentence, followed as it is typed, or with `lines` a small corpus.

    What was typed is in `st.session_state[key]`, and outlasts a visit to another step.
    """
    with st.container(gap="xsmall"):
        st.session_state.setdefault(key, example)
        if in_links and (linked := st.session_state.get(links.LINKED_TEXTS)):
            st.session_state[key] = linked.pop(0)
        if lines:
            typed = st.text_area(label, key=key, height="content", persist_state="session")
        else:
            edited: EditedText = st.session_state.setdefault(f"{key}-edited", EditedText(example))
            # The editor may be ahead of the last run, so only another's change replaces it.
            if (given := st.session_state[key]) != st.session_state.get(f"{key}-seen", example):
                edited.replace(given)
            typed = live_editor(label, edited, key=f"{key}-editor")
            st.session_state.update({key: typed, f"{key}-seen": typed})
        if fault := _fault(typed, lines):
            notify(fault)
    return example if fault else typed


def _fault(text: str, lines: bool) -> str:
    longest = LONGEST_CORPUS if lines else LONGEST_SENTENCE
    if not text.strip():
        return "The text is empty, so the example is shown. Type something to use your own."
    if len(text) > longest:
        return (
            f"The text has {len(text):,} characters, so the example is shown. "
            f"Shorten it to {longest:,} or fewer."
        )
    return ""
