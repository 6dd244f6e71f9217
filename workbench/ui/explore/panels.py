"""The Explore page below its picker."""

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from workbench.analysis.explore.overlap import overlap
from workbench.analysis.measuring.cache import Cache
from workbench.analysis.review.checks.undertrained import embeddings_of
from workbench.origin import ignore_progress
from workbench.tokens import Encoder
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import private
from workbench.ui.widgets.corpus import loaded_corpus, shown_sample
from workbench.ui.widgets.corpus_picker import corpus_picker
from workbench.ui.widgets.report import show_report
from workbench.ui.widgets.token_browser import Extras, browser_fragment
from workbench.ui.widgets.weights import choose_weights

_EMBEDDINGS = Cache[NDArray[np.float32]](1, lambda matrix: 1, fewest=1)


def explore_panels(encoder: Encoder) -> None:
    browser = st.container()
    with st.expander("The corpus for a token's lines"):
        documents = loaded_corpus(shown_sample(corpus_picker())).documents
    embeddings = _embeddings(encoder)
    st.subheader("Vocabularies together", anchor=False)
    others = _others()
    with browser:
        extras = Extras(documents=documents, embeddings=embeddings, others=others)
        browser_fragment(encoder, extras, key="explore")
    encoders = {state.current_tokenizer_name(): encoder, **others}
    if len(encoders) > 1:
        inputs = [(name, each.fingerprint) for name, each in encoders.items()]
        with st.spinner("Comparing the vocabularies"):
            show_report(state.last_result("explore_overlap", inputs, lambda: overlap(encoders)))


def _embeddings(encoder: Encoder) -> NDArray[np.float32] | None:
    if weights := choose_weights(encoder, "Find a token's nearest tokens from a model's weights"):
        with messages.reporting(), st.spinner("Reading the embeddings"):
            return _EMBEDDINGS.get(
                (encoder.fingerprint, weights),
                lambda: embeddings_of(encoder, weights.model, ignore_progress).input,
            )
    return None


def _others() -> dict[str, Encoder]:
    known, opened = state.tokenizers(), {}
    names = st.multiselect(
        "Compare this vocabulary with one or two others",
        list(known),
        placeholder="See what they share, and whether one was built on another",
        max_selections=2,
        # Enter would choose, and so download, every model that matches what was typed.
        select_all=False,
        **private("explore_others", [], known, called="the vocabularies to compare with"),
    )
    for name in names:
        with messages.reporting():
            opened[name] = known[name]()
    return opened
