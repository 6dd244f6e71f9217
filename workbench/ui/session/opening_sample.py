"""The sample corpus that each page opens on, until the visitor settles on one."""

import streamlit as st

from workbench.text.samples import SAMPLES

_SAMPLE, _OPENING, _CHOSEN = "corpus_sample", "corpus_sample_opening", "corpus_sample_chosen"
_USUAL = next(iter(SAMPLES))
# The sample vocabulary has nothing to gain from the text that it was trained on.
_BY_PAGE = {"adapt": "parallel"}


def open_on_sample(page: str) -> None:
    opening, wanted = st.session_state.get(_OPENING, _USUAL), _BY_PAGE.get(page, _USUAL)
    if st.session_state.get(_SAMPLE, opening) != opening:
        keep_sample()
    if wanted != opening and not st.session_state.get(_CHOSEN):
        st.session_state[_SAMPLE] = st.session_state[_OPENING] = wanted


def is_settled() -> bool:
    opening = st.session_state.get(_OPENING, _USUAL)
    return bool(st.session_state.get(_CHOSEN)) or st.session_state.get(_SAMPLE, opening) != opening


def keep_sample() -> None:
    """From now on it follows the visitor, as a choice does."""
    st.session_state[_CHOSEN] = True
