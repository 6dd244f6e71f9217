"""Library: import, keep and export vocabularies."""

import streamlit as st

from workbench.ui.library.actions import IMPORT_KEY
from workbench.ui.library.cards import model_cards, sample_cards, saved_cards
from workbench.ui.session import state
from workbench.ui.widgets.importing.form import import_form

st.title("Library", anchor=False)
st.caption("Import, keep and export vocabularies. Every page can use what is here.")
if imported := import_form(key=IMPORT_KEY):
    state.choose_tokenizer(imported)
saved_cards()
sample_cards()
model_cards()
