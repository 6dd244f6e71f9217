"""A result that a page needs in order to go on, and that may take too long to wait for."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

import streamlit as st

from workbench.errors import notify
from workbench.origin import Progress
from workbench.ui.session import jobs, state
from workbench.ui.session.giving_way import giving_way
from workbench.ui.session.job import Job
from workbench.ui.widgets import messages
from workbench.ui.widgets.jobs.progress import waiting

Result = TypeVar("Result")
# Up to this many characters are encoded before the page goes on.
_FEW_CHARACTERS = 3_000_000


class _AwaitedJob(Job, Generic[Result]):
    takes_turns = False

    def __init__(self, title: str, asked: object, make: Callable[[Progress], Result]) -> None:
        self.activity, self.asked, self._make = title, asked, make
        self._progress = giving_way(self._report, state.edited_text())
        super().__init__()

    def _work(self) -> None:
        self.result = self._make(self._progress)


def awaited(
    slot: str, title: str, characters: int, asked: object, make: Callable[[Progress], Result]
) -> Result | None:
    """`asked` is all that decides the result. None means that it has shown why there is none."""
    if characters <= _FEW_CHARACTERS:
        jobs.forget(slot)
        return _at_once(make)
    job: _AwaitedJob[Result] | None = jobs.find(slot, _AwaitedJob)
    if job is None or job.asked != asked:
        jobs.forget(slot)
        job = jobs.start(slot, title, lambda: _AwaitedJob(title, asked, make))
    if job.running:
        waiting(slot)
        return None
    jobs.mark_seen(slot)
    for notice in job.notices:
        notify(notice)
    if job.finished:
        return job.result
    show = messages.error if job.error else messages.notice
    show(job.error or f"{title} was cancelled.")
    st.button("Start again", on_click=jobs.forget, args=(slot,))
    return None


def _at_once(make: Callable[[Progress], Result]) -> Result:
    bar = st.empty()
    due = time.monotonic() + jobs.GRACE_SECONDS

    def show(stage: str, done: float | None) -> None:
        # Drawing is also where Streamlit stops a run whose inputs have changed.
        if time.monotonic() > due:
            bar.progress(done or 0.0, stage)

    try:
        return make(show)
    finally:
        bar.empty()
