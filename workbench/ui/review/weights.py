"""Choosing the weights for the check of under-trained entries. Nothing is fetched unasked."""

import time
from typing import NamedTuple

import streamlit as st

from workbench.analysis.review.model_weights import download_for
from workbench.limits import current_limits, shown_bytes
from workbench.tokens import Encoder
from workbench.ui.widgets import messages
from workbench.weights.embeddings import fetch_embeddings


class ChosenWeights(NamedTuple):
    model: str
    # A folder may change, so a review of it is kept only until it is asked for again.
    asked_at: float


def choose_weights(encoder: Encoder) -> ChosenWeights | None:
    if not current_limits().model_weights:
        return None
    key, origin = f"review_weights_{encoder.fingerprint[:16]}", encoder.origin
    chosen: ChosenWeights | None = st.session_state.get(key)
    with st.expander("Model weights"):
        st.caption("With the model's embeddings, the review also finds under-trained entries.")
        model = st.text_input(
            "Model",
            origin.source if origin.revision and origin.parent is None else "",
            placeholder="A folder, or a Hugging Face name",
            help="Its weights must be safetensors. Only the embeddings are read.",
            key=f"{key}_model",
            persist_state="session",
        ).strip()
        if chosen and chosen.model == model:
            st.button("Review without the weights", on_click=st.session_state.pop, args=(key,))
            return chosen
        with messages.reporting():
            if _agreed(encoder, model, f"{key}_size"):
                st.session_state[key] = ChosenWeights(model, time.time())
                st.rerun()
    return None


def _agreed(encoder: Encoder, model: str, key: str) -> bool:
    """The first press asks the hub for the size, and only a second one downloads."""
    asked, size = st.session_state.get(key, (None, 0))
    if asked != model:
        if not st.button("Check the embeddings"):
            return False
        if not (size := download_for(encoder, model)):
            return True
        st.session_state[key] = model, size
        st.rerun()
    st.caption(f"The files that hold the embeddings are a download of {shown_bytes(size)}.")
    if not st.button(f"Download {shown_bytes(size)} and check", icon=":material/download:"):
        return False
    bar = st.empty()

    def show(stage: str, done: float | None) -> None:
        bar.progress(done or 0.0, "Fetching the weights")

    fetch_embeddings(model, show)
    del st.session_state[key]
    return True
