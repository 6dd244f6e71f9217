"""Choosing a model whose embeddings are read, and fetching them once the user knows their size."""

import time
from functools import partial
from typing import NamedTuple

import streamlit as st

from workbench.analysis.review.checks.undertrained import download_for
from workbench.limits import current_limits, shown_bytes
from workbench.tokens import Encoder
from workbench.ui.session import jobs
from workbench.ui.session.job import Job
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import kept, private
from workbench.ui.widgets.jobs import ended, waiting
from workbench.weights.embeddings import fetch_embeddings

_DOWNLOAD = "weights_job"
_CALLED = "the model whose weights are checked"


class ChosenWeights(NamedTuple):
    model: str
    # A folder may change, so what was read from it is kept only until it is asked for again.
    asked_at: float


def choose_weights(encoder: Encoder, purpose: str) -> ChosenWeights | None:
    if not current_limits().model_weights:
        return None
    key = f"review_weights_{encoder.fingerprint[:16]}"
    checked = f"{key}_checked"
    chosen: ChosenWeights | None = kept(checked, ChosenWeights | None, called=_CALLED)
    default = encoder.origin.hub_model
    with st.expander(purpose):
        model = st.text_input(
            "Model",
            default,
            placeholder="A folder, or a Hugging Face name",
            help="Its weights must be safetensors. Only the embeddings are read.",
            **private(f"{key}_model", default, called=_CALLED),
        ).strip()
        if chosen and chosen.model == model:
            st.button("Go on without the weights", on_click=st.session_state.pop, args=(checked,))
            return chosen
        job, ready = jobs.latest(_DOWNLOAD), False
        if busy := bool(job and job.running):
            st.caption("A download is running.")
        else:
            with messages.reporting():
                ready = _offer(encoder, model, key)
    # Outside the expander, which is closed when the user comes back to the page.
    with st.container():
        if busy:
            waiting(_DOWNLOAD)
        elif ready or _fetched(model, key):
            st.session_state.pop(f"{key}_size", None)
            st.session_state[checked] = ChosenWeights(model, time.time())
            st.rerun()
    return None


def _offer(encoder: Encoder, model: str, key: str) -> bool:
    """The first click asks for the size, and a second downloads. True if nothing needs fetching."""
    asked, size = st.session_state.get(f"{key}_size", (None, 0))
    if asked != model:
        if not st.button("Check the embeddings"):
            return False
        jobs.forget(_DOWNLOAD)
        if not (size := download_for(encoder, model)):
            return True
        st.session_state[f"{key}_size"] = model, size
        st.rerun()
    st.caption(f"The files that hold the embeddings are a download of {shown_bytes(size)}.")
    if st.button(f"Download {shown_bytes(size)} and check", icon=":material/download:"):
        job = Job(partial(fetch_embeddings, model), "Downloading", (model, key))
        jobs.start(_DOWNLOAD, f"Downloading the weights of “{model}”", job)
        st.rerun()
    return False


def _fetched(model: str, key: str) -> bool:
    """Whether the download for these choices has just succeeded. A failure is shown."""
    job = jobs.find(_DOWNLOAD, (model, key))
    if fetched := bool(job and ended(_DOWNLOAD, job, "The download was cancelled.")):
        jobs.forget(_DOWNLOAD)
    return fetched
