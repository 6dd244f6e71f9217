"""Train: what vocabulary does my corpus give, and at which size?"""

import streamlit as st

from workbench.ui.session import state
from workbench.ui.train.adviser.panel import size_adviser
from workbench.ui.train.button import train_button
from workbench.ui.train.command import train_command
from workbench.ui.train.result import training_result
from workbench.ui.train.settings import training_settings
from workbench.ui.train.size_slider import size_slider
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import corpus_picker
from workbench.ui.widgets.picker import tokenizer_picker

st.title("Train", anchor=False)
st.caption("Learn a vocabulary from a corpus, see how it splits text, and export it.")
recipe, result = st.columns([2, 3], gap="large")
with recipe:
    # Containers keep the expanders below in place, and so open, as messages come and go.
    with st.container():
        corpus = corpus_picker()
    name, settings = training_settings(corpus)
    with st.container():
        train_button(corpus, name, settings)
    if corpus:
        with st.expander("The same on the command line"):
            st.code(train_command(corpus, settings), "bash", wrap_lines=True)
            st.caption("Run it in a folder that holds your text under these file names.")
with result, messages.reporting():
    size_slider(corpus, settings)
    size_adviser(corpus, settings)
    if encoder := tokenizer_picker():
        training_result(state.current_tokenizer_name(), encoder)
