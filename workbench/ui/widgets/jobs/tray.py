"""The corner of every page where long work, its results and confirmations show."""

from pathlib import Path

import streamlit as st

from workbench.ui.server.classroom import visitor_limits
from workbench.ui.session import jobs, state
from workbench.ui.session.job import TrainingJob
from workbench.ui.widgets import messages
from workbench.ui.widgets.jobs.progress import progress

_PAGES = Path(__file__).parents[2] / "pages"
_CONFIRMATION = "confirmation"


def confirm(text: str) -> None:
    """Say that something is done, where the page may have moved from under its button."""
    st.session_state[_CONFIRMATION] = jobs.current_page(), text


def job_tray() -> None:
    """After the page, which has by then marked the results that it shows."""
    if st.session_state.get(_CONFIRMATION, ("",))[0] != jobs.current_page():
        st.session_state.pop(_CONFIRMATION, None)
    if _CONFIRMATION in st.session_state or not all(t.seen for t in jobs.tracked().values()):
        # Emptied by the first call. Later calls are reruns of the fragment alone.
        _tray([True])


@st.fragment
@visitor_limits()
def _tray(with_page: list[bool]) -> None:
    alone = not with_page
    with_page.clear()
    for slot, each in jobs.tracked().items():
        if alone and not each.over and not each.job.running:
            each.over = True
            if each.purpose.page == jobs.current_page():
                st.rerun()
        if each.seen:
            continue
        each.listed = True
        with st.container(key=f"wb-job-{slot}", gap="xsmall"):
            if each.over:
                _ending(slot, each)
            else:
                progress(each, slot)
    if _CONFIRMATION in st.session_state:
        with st.container(key="wb-job-confirmation", gap="xsmall"):
            messages.success(st.session_state[_CONFIRMATION][1])
            st.button("Dismiss", on_click=st.session_state.pop, args=(_CONFIRMATION, None))


def _ending(slot: str, each: jobs.Tracked) -> None:
    job, title = each.job, each.purpose.title
    if job.error:
        messages.error(f"{title} failed. {messages.naming(job.error, job.controls)}")
    elif not job.finished:
        messages.notice(f"{title} was cancelled.")
    else:
        show = messages.notice if job.doubtful else messages.success
        show(f"{title} is done. {job.summary}".strip())
    with st.container(horizontal=True, gap="xsmall"):
        if job.file:
            name, content = job.file
            st.download_button(
                "Download", content, name, key=f"{slot}_take", type="primary", on_click="ignore"
            )
        elif job.finished or job.error:
            _offer(slot, each)
        st.button("Dismiss", key=f"{slot}_dismiss", on_click=jobs.mark_seen, args=(slot,))


def _offer(slot: str, each: jobs.Tracked) -> None:
    job, page = each.job, each.purpose.page
    saved = job.saved_as if isinstance(job, TrainingJob) else None
    if saved and st.button("Use it here", key=f"{slot}_use", type="primary"):
        state.choose_tokenizer(state.saved_names().get(saved, saved))
        jobs.mark_seen(slot)
        st.rerun()
    view = {} if isinstance(job, TrainingJob) else each.purpose.view
    label = f"Show on {page.capitalize()}"
    if st.button(label, key=f"{slot}_show", on_click=st.session_state.update, args=(view,)):
        st.switch_page(_PAGES / f"{page or 'inspect'}.py")
