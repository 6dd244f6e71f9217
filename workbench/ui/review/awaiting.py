"""Work that the page asks for by itself: done at once on a small corpus, or else as a job."""

from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

import streamlit as st

from workbench.analysis.measuring.documents import Documents
from workbench.origin import Progress
from workbench.ui.session import jobs, state
from workbench.ui.session.job import Job
from workbench.ui.widgets import messages
from workbench.ui.widgets.jobs.progress import waiting

Result = TypeVar("Result")
# On a corpus of up to this many characters, the work is done before the page goes on.
_SMALL = 3_000_000


class PageTask(NamedTuple):
    slot: str
    activity: str
    noun: str


class _TaskJob(Job, Generic[Result]):
    takes_turns = False

    def __init__(self, task: PageTask, asked: object, run: Callable[[Progress], Result]) -> None:
        self.activity, self.asked, self._task = task.activity, asked, run
        super().__init__()

    def _work(self) -> None:
        self.result = self._task(self._report)


def awaited(
    task: PageTask, documents: Documents, asked: Hashable, run: Callable[[Progress], Result]
) -> Result | None:
    """`asked` is all that decides the result. None means that it has shown why there is none."""
    if documents.positions <= _SMALL:
        jobs.forget(task.slot)
        return _at_once(run)
    job: _TaskJob[Result] | None = jobs.find(task.slot, _TaskJob)
    if job is None or job.asked != asked:
        jobs.forget(task.slot)
        title = f"{task.activity} “{state.current_tokenizer_name()}”"
        job = jobs.start(task.slot, title, lambda: _TaskJob(task, asked, run))
    if job.running:
        waiting(task.slot)
        return None
    jobs.mark_seen(task.slot)
    if job.finished:
        return job.result
    show = messages.error if job.error else messages.notice
    show(job.error or f"The {task.noun} was cancelled.")
    st.button(f"{task.noun.capitalize()} again", on_click=jobs.forget, args=(task.slot,))
    return None


def _at_once(run: Callable[[Progress], Result]) -> Result:
    bar = st.empty()

    def show(stage: str, done: float | None) -> None:
        # Drawing is also where Streamlit stops a run whose inputs have changed.
        bar.progress(done or 0.0, stage)

    try:
        return run(show)
    finally:
        bar.empty()
