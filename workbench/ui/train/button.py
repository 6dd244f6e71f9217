"""The Train button: starting a job, and saying how it ended."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from workbench.errors import WorkbenchError, collect_notices
from workbench.library import Library
from workbench.origin import Progress
from workbench.tokens import Encoder
from workbench.training.recipe import Recipe
from workbench.training.trainer import train
from workbench.ui.session import jobs, state
from workbench.ui.session.job import Job, Outcome
from workbench.ui.train.form import choose
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus import ChosenCorpus
from workbench.ui.widgets.export_panel import export_panel
from workbench.ui.widgets.jobs import confirm, ended, waiting

_JOB, _ASKED, _NAME = "train_job", "train_asked", "train_name"
_ADVISED = "train_advised"
# A press this soon after the same training has ended is the second half of a double click.
_DOUBLE_CLICK_SECONDS = 1.0
_MOST_DIFFERENCES = 2


@dataclass(frozen=True)
class Trained:
    encoder: Encoder
    # The name that was typed, which may be empty, and the one that it was saved under.
    typed: str
    saved_as: str | None
    why_unsaved: str = ""

    def outcome(self) -> Outcome:
        if self.saved_as is None:
            return Outcome(f"It is not saved. {self.why_unsaved}", doubtful=True)
        saved = self.saved_as, self.encoder.fingerprint
        return Outcome(f"Saved in the library as “{self.saved_as}”.", saved=saved)


def train_and_save(
    corpus: ChosenCorpus,
    recipe: Recipe,
    group: str | None,
    library: Library,
    typed: str,
    progress: Progress,
) -> Trained:
    """The job saves its own result, so closing the page loses nothing."""
    options: dict[str, Any] = vars(recipe) | {"groups": group}
    encoder = train(corpus.texts, corpus_name=corpus.name, progress=progress, **options)
    progress("Saving", 1.0)
    try:
        name = typed or _usual(corpus, replace(recipe, size=recipe.size or encoder.vocab_size))
        if not typed and (namesake := _opened(library, name)):
            name += _differences(encoder.origin.settings, namesake.origin.settings)
        kept = _opened(library, name)
        same = kept and (kept.fingerprint, kept.origin.corpus)
        if same != (encoder.fingerprint, encoder.origin.corpus):
            name = library.keep(name, encoder)
    except WorkbenchError as error:
        return Trained(encoder, typed, None, error.message)
    return Trained(encoder, typed, name)


def train_now(algorithm: str, size: int, hold_out: float) -> None:
    """A callback that puts these in the form and presses Train."""
    choose(algorithm, size, hold_out)
    st.session_state[_ASKED] = True


def take_result() -> None:
    """Make a new vocabulary the current one. It changes controls, so it comes before them."""
    job = jobs.latest(_JOB)
    if job and job.result and job.outcome.saved and jobs.is_new(_JOB):
        if name := state.saved_now(*job.outcome.saved):
            state.choose_tokenizer(name)
        # The name belongs to that vocabulary now.
        if job.result.typed and st.session_state.get(_NAME, "").strip() == job.result.typed:
            st.session_state[_NAME] = ""
        jobs.mark_seen(_JOB)
        if st.session_state.pop(_ADVISED, False):
            # The adviser is far below the button, beside which this is said too.
            confirm(job.outcome.summary)


def train_button(corpus: ChosenCorpus | None, name: str, recipe: Recipe, group: str | None) -> None:
    job, typed = jobs.latest(_JOB), name.strip()
    busy = bool(job and job.running)
    # Only a job disables it: text that was just pasted arrives with the click.
    clicked = st.button("Train", type="primary", width="stretch", key="train_start", disabled=busy)
    asked = st.session_state.pop(_ASKED, False)
    inputs = corpus and _identity(corpus, recipe, group)
    if busy:
        if asked:
            messages.notice("Another training is running. Press Train when it ends.")
        waiting(_JOB)
    elif (clicked or asked) and not corpus:
        messages.error("There is no text to train on. Paste some, or upload a file.")
    elif (clicked or asked) and corpus and not (job and _is_repeat(job, inputs, typed)):
        work = partial(train_and_save, corpus, recipe, group, state.library(), typed)
        size = recipe.size or 0
        job = Job(work, "Training", inputs, "train", size=size, describe=Trained.outcome)
        st.session_state[_ADVISED] = asked
        jobs.start(_JOB, f"Training “{typed or _usual(corpus, recipe)}”", job)
        st.rerun()
    elif job and job.result:
        _conclude(job, job.result)
    elif job and (job.inputs == inputs or jobs.is_new(_JOB)):
        ended(_JOB, job, "Training was cancelled. Nothing was saved.")


def _is_repeat(job: Job[Trained], inputs: object, typed: str) -> bool:
    just_ended = time.monotonic() - job.ended_at < _DOUBLE_CLICK_SECONDS
    same = job.result and job.inputs == inputs and typed in ("", job.result.typed)
    return bool(just_ended and same and job.outcome.saved)


def _conclude(job: Job[Trained], trained: Trained) -> None:
    """What is said stays until the current vocabulary changes."""
    if trained.saved_as is None:
        jobs.mark_seen(_JOB)
        messages.error(trained.why_unsaved)
        messages.notice("The tokenizer is trained but not saved. Export it to keep it.")
        export_panel(trained.encoder, "vocabulary", key="unsaved")
    elif jobs.is_new(_JOB):
        # It ended after `take_result`.
        st.rerun()
    elif state.current_tokenizer_name() == state.saved_names().get(trained.saved_as):
        messages.success(job.outcome.summary)
        for notice in job.notices:
            if notice not in trained.encoder.origin.notices:
                messages.notice(notice)


def _identity(corpus: ChosenCorpus, recipe: Recipe, group: str | None) -> int:
    return hash((corpus.sources, corpus.column, group, repr(recipe)))


def _usual(corpus: ChosenCorpus, recipe: Recipe) -> str:
    return f"{corpus.name} {recipe.algorithm} {recipe.size or ''}".strip()


def _opened(library: Library, name: str) -> Encoder | None:
    try:
        with collect_notices():
            return library.open(name) if name in library.names() else None
    except WorkbenchError:
        return None


def _differences(new: Mapping[str, Any], old: Mapping[str, Any]) -> str:
    """What sets a vocabulary apart from its namesake, which says more than a number would."""
    words = []
    for option, value in new.items():
        if value != old.get(option):
            brief = not isinstance(value, bool | list | tuple | Mapping) and len(str(value)) < 16
            name = option.replace("_", " ")
            words.append(f"{name} {value}" if brief else name)
    return "".join(f", {each}" for each in words[:_MOST_DIFFERENCES])
