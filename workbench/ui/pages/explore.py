"""Explore: what is in this vocabulary?"""

import streamlit as st

from workbench.ui.widgets.picker import offer_review, tokenizer_picker

heading, tokenizer_side = st.columns([3, 2], gap="medium")
heading.title("Explore", anchor=False)
with heading.container(horizontal=True, vertical_alignment="center"):
    st.caption("These are all the tokens that a text can be cut into.", width="content")
    offer_review("Find garbled and unreachable ones on Review")
with tokenizer_side:
    encoder = tokenizer_picker()
if encoder is not None:
    # Imported late, so that the picker does not wait for pandas to load.
    from workbench.ui.explore.panels import explore_panels

    explore_panels(encoder)
