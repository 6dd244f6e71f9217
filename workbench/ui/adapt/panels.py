"""The Adapt page: its choices, the job that measures the curve, and the order of its panels."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from workbench.analysis.adapting.curve import DEFAULT_MOST, Curve, Direction, adaptation_curve
from workbench.analysis.measuring.cache import Cache
from workbench.errors import collect_notices
from workbench.limits import MOST_ENTRIES
from workbench.options import option
from workbench.origin import Progress, ignore_progress
from workbench.text.samples import SAMPLES
from workbench.tokens import Encoder
from workbench.ui.adapt.changes import adapted, before_and_after, entry_list
from workbench.ui.adapt.keeping import commands, export_form, save_form
from workbench.ui.adapt.model_folder import model_folder
from workbench.ui.adapt.point import limit_in_words, picked_point
from workbench.ui.server.classroom import MOST_TRAINED_ENTRIES, in_classroom
from workbench.ui.session import jobs, state
from workbench.ui.session.job import Job
from workbench.ui.session.tab import current_tab
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import control, linked_as
from workbench.ui.widgets.corpus import ChosenCorpus, loaded_corpus
from workbench.ui.widgets.jobs import ended, waiting

_Column = AbstractContextManager[object]


def adapt_panels(
    encoder: Encoder | None, corpus: ChosenCorpus | None, form: _Column, view: _Column
) -> None:
    with form:
        choices = curve_choices()
    with view:
        if encoder is None or corpus is None:
            st.caption("The chart appears once a tokenizer and a corpus are chosen.")
            return
        with st.container():
            measured = measured_curve(encoder, corpus, choices)
        if measured is None:
            return
        curve, notices = measured
        if len(curve.points) == 1:
            extends = curve.direction == "extend"
            messages.notice(
                "This corpus gives no new token that would make it shorter. Choose more text, or "
                "text that the tokenizer splits badly."
                if extends
                else "This tokenizer needs every one of its tokens, so it cannot shrink."
            )
            st.text(limit_in_words(curve))
            return
        size = picked_point(curve, SAMPLES[choices.other].title)
        saving = st.container()
        st.text(limit_in_words(curve))
        st.caption(curve.measured_on)
        with st.container():
            result = adapted(curve, size)
            messages.notices([*notices, *result.notices])
        with st.container():
            model = model_folder(encoder, result.encoder, corpus)
    with saving:
        save_form(result)
    before_and_after(result)
    entries, taking = st.columns(2, gap="large")
    with entries:
        entry_list(result)
    with taking:
        export_form(result)
        commands(result, corpus, model)


_JOB = "adapt_job"
# A corpus of up to this many characters is measured without being asked.
_SMALL = 300_000
# The worked example is the same for every visitor, so a class does not queue for it.
_EXAMPLES = Cache[tuple[Curve, list[str]]](2, lambda example: 1, fewest=2)


@dataclass(frozen=True)
class CurveChoices:
    direction: Direction = "extend"
    most: int = option(DEFAULT_MOST, "Most tokens to add", "A small corpus may give fewer.")
    other: str = option(
        "english",
        "Also measure on",
        "Text like the tokenizer's own training text, to see what the change costs there.",
        choices=("english", "python_docs", "python_source", "parallel"),
    )

    def curve(self, encoder: Encoder, texts: list[str], progress: Progress) -> Curve:
        other = SAMPLES[self.other].corpus()
        return adaptation_curve(
            encoder, texts, self.direction, most=self.most, other_texts=other, progress=progress
        )


def curve_choices() -> CurveChoices:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    direction: Direction = row.radio(
        "Change the vocabulary",
        ("extend", "shrink"),
        format_func=str.capitalize,
        horizontal=True,
        help="Extending learns new tokens and keeps every id. Shrinking removes the least useful.",
        **linked_as("adapt_direction", "extend", ["shrink"]),
    )
    with row.popover("Options"):
        largest = MOST_TRAINED_ENTRIES if in_classroom() else MOST_ENTRIES
        limits: dict[str, Any] = {"min_value": 1, "max_value": largest, "step": 1000}
        most = control(CurveChoices, "most", "adapt_most", disabled=direction == "shrink", **limits)
        titles = {key: sample.title for key, sample in SAMPLES.items()}
        other = control(CurveChoices, "other", "adapt_other", format_func=titles.get)
    return CurveChoices(direction, most if direction == "extend" else DEFAULT_MOST, other)


def measured_curve(
    encoder: Encoder, corpus: ChosenCorpus, choices: CurveChoices
) -> tuple[Curve, list[str]] | None:
    """The curve and its warnings. None means that it has drawn a button, or waits for a job."""
    documents = loaded_corpus(corpus).documents
    asked = (encoder.fingerprint, encoder.origin.corpus, documents.fingerprint, choices)
    job = jobs.latest(_JOB)
    if job and job.inputs != asked:
        # Trying the result on another page chooses it here too, so keep the curve to go back to.
        if job.result and job.inputs[2:] == asked[2:]:
            _offer_way_back(job)
        else:
            jobs.forget(_JOB)
        job = None
    if _is_example(corpus, choices):
        with st.spinner("Computing the example"):
            return _EXAMPLES.get(asked, lambda: _example(encoder, documents.texts, choices))
    if job and job.running:
        waiting(_JOB)
        return None
    jobs.mark_seen(_JOB)
    if job and job.result:
        return job.result, job.notices
    unasked = job is None and documents.positions <= _SMALL and not current_tab().is_foreign
    if unasked or st.button(f"{choices.direction.capitalize()} and measure", type="primary"):
        title = f"{choices.direction.capitalize()}ing and measuring on {corpus.name}"
        work = partial(choices.curve, encoder, documents.texts)
        jobs.start(_JOB, title, Job(work, "Measuring", asked, "measure", size=choices.most))
        st.rerun()
    if job is None:
        st.caption(f"It learns from {len(documents):,} documents, and then tries about ten sizes.")
    else:
        ended(_JOB, job, "Measuring was cancelled. Nothing was saved.")
    return None


def _offer_way_back(job: Job[Curve]) -> None:
    name = job.view["current_tokenizer"]
    if name != state.current_tokenizer_name() and name in state.tokenizers():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"The last chart was for “{name}”.")
            st.button(
                "Go back to it", key="adapt_back", on_click=state.choose_tokenizer, args=(name,)
            )


def _is_example(corpus: ChosenCorpus, choices: CurveChoices) -> bool:
    return (
        state.current_tokenizer_name() == state.opening_name()
        and st.session_state.get("corpus_way") == "Sample"
        and corpus.name == SAMPLES["parallel"].title
        and choices == CurveChoices(choices.direction)
    )


def _example(encoder: Encoder, texts: list[str], choices: CurveChoices) -> tuple[Curve, list[str]]:
    with collect_notices() as notices:
        return choices.curve(encoder, texts, ignore_progress), notices
