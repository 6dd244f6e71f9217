"""Explore: what is in this vocabulary?"""

import streamlit as st

from workbench.ui.widgets.picker import tokenizer_picker

heading, tokenizer_side = st.columns([3, 2], gap="medium")
heading.title("Explore", anchor=False)
heading.caption("What is in this vocabulary? These are all the tokens that a text can be cut into.")
with tokenizer_side:
    encoder = tokenizer_picker()
if encoder is not None:
    # Imported late, so that the picker does not wait for pandas to load.
    from workbench.ui.explore.panels import explore_panels

    explore_panels(encoder)
