"""Inspect: how does this text split, and why?"""

from pathlib import Path

import streamlit as st

from workbench.ui.inspect.controls import controls, fit_projector
from workbench.ui.inspect.model_view import choose_model
from workbench.ui.inspect.workspace import workspace
from workbench.ui.session import state
from workbench.ui.widgets.live_editor import example_pills
from workbench.ui.widgets.picker import choose_among_all, open_chosen

with st.container(horizontal=True, vertical_alignment="center", key="inspect_heading"):
    st.title("Inspect", anchor=False, width="content")
    st.caption(
        "A tokenizer splits text into tokens, and gives a model each token's number: its id. "
        "Type some text, and point at a token to see its id."
    )
    fit_projector()
choices, examples = st.container(key="inspect_choices").columns([1, 2], gap="medium")
with examples:
    example_pills("example")
row = st.container(horizontal=True, vertical_alignment="center")
switches = row.container(horizontal=True, vertical_alignment="center")
with st.container():
    view = choose_model(row)
with choices:
    if view:
        own = f"{Path(view.model.weights.name).name}'s own"
        st.selectbox("Tokenizer", [own], disabled=True, help="A model reads only its own tokens.")
    else:
        choose_among_all()
if chosen := view.model.encoder if view else open_chosen():
    main, below = st.container(), st.container()
    with main:
        workspace(controls(state.current_tokenizer_name(), chosen, view, switches, below))
