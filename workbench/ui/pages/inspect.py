"""Inspect: how does this text split, and why?"""

import streamlit as st

from workbench.ui.inspect.controls import controls, example_pills, fit_projector
from workbench.ui.inspect.workspace import workspace
from workbench.ui.session import state
from workbench.ui.widgets.picker import choose_among_all, open_chosen

with st.container(horizontal=True, vertical_alignment="center", key="inspect_heading"):
    st.title("Inspect", anchor=False, width="content")
    st.caption(
        "A tokenizer cuts text into pieces, or tokens, and gives a model the number of each: its "
        "id. Type, and point at a piece to see its id and its entry in the vocabulary."
    )
    fit_projector()
choices, examples = st.container(key="inspect_choices").columns([1, 2], gap="medium")
with examples:
    example_pills()
with choices:
    choose_among_all()
if chosen := open_chosen():
    workspace(controls(state.current_tokenizer_name(), chosen))
