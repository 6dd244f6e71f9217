"""The select box for the current tokenizer."""

import streamlit as st

from workbench.tokens import Encoder
from workbench.ui import state

_KEY = "tokenizer_picker"


def tokenizer_picker(label: str = "Vocabulary") -> Encoder:
    """Let the user choose among all that are on offer, and open the choice."""
    st.session_state[_KEY] = state.current_tokenizer_name()
    st.selectbox(
        label,
        list(state.tokenizers()),
        key=_KEY,
        on_change=lambda: state.choose_tokenizer(st.session_state[_KEY]),
        help="A vocabulary is the list of entries that a tokenizer may cut text into. "
        "Those that you train or import appear here.",
    )
    return state.current_tokenizer()
