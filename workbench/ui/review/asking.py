"""Asking the model to repeat the under-trained candidates."""

from dataclasses import replace
from functools import partial

import streamlit as st

from workbench.analysis.review.confirming import TITLE, confirmation_of
from workbench.analysis.review.result import Review
from workbench.running.worker import INSTALL_TORCH, has_torch
from workbench.ui.session import jobs
from workbench.ui.session.job import Job
from workbench.ui.widgets.jobs import ended
from workbench.ui.widgets.report import show_blocks
from workbench.ui.widgets.weights import ChosenWeights

_SLOT = "confirmation_job"
_PURPOSE = "can be asked to repeat each under-trained candidate, beside ordinary tokens"


def ask_the_model(review: Review, weights: ChosenWeights | None) -> Review:
    """The review, with the model's answer once there is one."""
    indicator = review.indicator
    inputs = weights, indicator.candidates if indicator else ()
    if (job := jobs.latest(_SLOT)) and job.inputs != inputs:
        jobs.forget(_SLOT)
        job = None
    if not (weights and indicator and indicator.candidates):
        return review
    st.subheader(TITLE, anchor=False)
    if not has_torch():
        st.caption(f"With the extra `torch`, the model {_PURPOSE}. {INSTALL_TORCH}")
    elif job and ended(_SLOT, job) and job.result:
        show_blocks(*job.result.section(review.spelling).blocks)
        return replace(review, confirmation=job.result)
    elif not (job and job.running):
        st.caption(f"The model {_PURPOSE}. This downloads any weights that are not here yet.")
        if st.button("Ask the model"):
            work = partial(confirmation_of, indicator, weights.model)
            jobs.start(_SLOT, "Asking the model", Job(work, "Asking the model", inputs))
            st.rerun()
    return review
