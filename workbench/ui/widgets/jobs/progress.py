"""A running job's progress with its Cancel, and what a page shows while it waits for one."""

from pathlib import Path

import streamlit as st

from workbench.ui.server import progress as route
from workbench.ui.session import jobs
from workbench.ui.widgets.component import mount


def progress(each: jobs.Tracked, key: str) -> None:
    """When the job ends, the fragment that holds this runs again."""
    job = each.job
    data = {"title": each.purpose.title, "route": route.NAME, "ticket": each.ticket}
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        mount(
            "progress",
            data | jobs.progress_of(each.ticket),
            key=f"{key}_progress",
            folder=Path(__file__).parent,
            on_ended_change=lambda: None,
        )
        st.button("Cancel", key=f"{key}_cancel", on_click=job.cancel, disabled=job.cancelled)


def waiting(slot: str, *, in_dialog: bool = False) -> None:
    """In the place of a running job's result. A dialog covers the list, so it has the progress."""
    each = jobs.tracked()[slot]
    if in_dialog:
        progress(each, f"{slot}_dialog")
        return
    if not each.listed:
        # The list is not drawn by a run of some fragment alone.
        each.listed = True
        st.rerun()
    st.caption(f"{each.job.activity}… You can go on working, on this page or another.")
