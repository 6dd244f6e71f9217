"""Batches: turn my table, conversations or corpus into what a model trains on. What do I lose?"""

import streamlit as st

from workbench.ui.batches.table import table_page

JOBS = {
    "Labelled table": (
        table_page,
        "Turn a table into padded arrays for a model, and see first what is lost on the way.",
    ),
}

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    st.title("Batches", anchor=False, width="content")
    job = st.segmented_control(
        "What to prepare",
        list(JOBS),
        default=next(iter(JOBS)),
        required=True,
        key="batch_job",
        persist_state="session",
        label_visibility="collapsed",
    )
    draw, purpose = JOBS[job]
    st.caption(purpose)
draw()
