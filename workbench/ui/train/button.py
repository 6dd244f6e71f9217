"""The Train button: starting a job, and saying how it ended."""

from typing import Any

import streamlit as st

from workbench.ui.session import state
from workbench.ui.session.job import TrainingJob
from workbench.ui.train.remedies import with_groups
from workbench.ui.train.settings import choose
from workbench.ui.train.special_tokens import CONTROLS
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import ChosenCorpus
from workbench.ui.widgets.export_panel import export_panel
from workbench.ui.widgets.job_progress import POLL_SECONDS, watch

_JOB, _ASKED = "train_job", "train_asked"


def train_now(algorithm: str, size: int) -> None:
    """A callback that puts these in the form and presses Train."""
    choose(algorithm, size)
    st.session_state[_ASKED] = True


def train_button(corpus: ChosenCorpus | None, name: str, settings: dict[str, Any]) -> None:
    """The button, or the progress of the job that it started."""
    job: TrainingJob | None = st.session_state.get(_JOB)
    asked = st.session_state.pop(_ASKED, False)
    if job and job.running:
        if asked:
            messages.notice("Another training is running. Press Train when it ends.")
        watch(job, key="train_cancel")
        return
    # It is never disabled: text that was just pasted arrives only with the click.
    clicked = st.button("Train", type="primary", width="stretch") or asked
    if clicked and corpus:
        name = name.strip() or f"{corpus.name} {settings['algorithm']} {settings['size']}"
        with messages.reporting():
            options = with_groups(corpus, settings) | {"corpus_name": corpus.name}
            job = TrainingJob(corpus.texts, options, state.library(), name)
            st.session_state[_JOB] = job
            job.wait(POLL_SECONDS)
            st.rerun()
    elif clicked:
        messages.error("There is no text to train on. Paste some, or upload a file that reads.")
    elif job:
        _conclude(job)


def _conclude(job: TrainingJob) -> None:
    if job.error:
        messages.error(job.error, CONTROLS)
        if job.encoder:
            # The job stays, and with it the only copy.
            messages.notice("The vocabulary is trained but not saved. Export it to keep it.")
            export_panel(job.encoder, "vocabulary", key="unsaved")
            return
    elif job.encoder and job.saved_as:
        state.choose_tokenizer(state.saved_names().get(job.saved_as, job.saved_as))
        messages.success(f"Saved in the library as “{job.saved_as}”.")
        for notice in job.notices:
            if notice not in job.encoder.origin.notices:
                messages.notice(notice)
    else:
        messages.notice("Training was cancelled. Nothing was saved.")
    del st.session_state[_JOB]
