"""A running job's progress, and the button that cancels it."""

import streamlit as st

from workbench.ui.server.classroom import visitor_limits
from workbench.ui.session.job import Job

POLL_SECONDS = 0.3


@st.fragment(run_every=POLL_SECONDS)
@visitor_limits()
def watch(job: Job, key: str) -> None:
    if not job.running:
        st.rerun()
    stage = queue_place(job.position) or job.stage
    st.progress(job.done, "Stopping" if job.cancelled else stage)
    st.button("Cancel", key=key, on_click=job.cancel, disabled=job.cancelled, width="stretch")


def queue_place(position: int) -> str | None:
    return f"Waiting to train: number {position} in the queue" if position else None
