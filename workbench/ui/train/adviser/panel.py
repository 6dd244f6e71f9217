"""Asking for a sweep with the form's settings, and watching it."""

import shlex
from itertools import islice
from typing import Any

import streamlit as st

from workbench.analysis.sizing.advice import read_sizes
from workbench.analysis.sizing.sweep import DEFAULT_WIDTH, Sweep, sweep
from workbench.catalog.algorithms import ALGORITHMS, options_for
from workbench.catalog.training import Trainer
from workbench.text.corpus import read_corpus
from workbench.ui.session import jobs
from workbench.ui.session.job import Job
from workbench.ui.train.adviser.advice import show_advice
from workbench.ui.train.command import arguments
from workbench.ui.train.remedies import likely_groups, with_groups
from workbench.ui.widgets import messages
from workbench.ui.widgets.command_box import command_box
from workbench.ui.widgets.corpora.first_part import shown_first_part
from workbench.ui.widgets.corpus_picker import ChosenCorpus
from workbench.ui.widgets.jobs.progress import waiting

_JOB = "sweep_job"
_FIT_ON_ALL = "Fit the bigram model on all the text"


class SweepJob(Job):
    activity, verb = "Comparing sizes", "compare sizes"

    def __init__(self, corpus: ChosenCorpus, recipe: dict[str, Any], **choices: Any) -> None:
        self.corpus, self.recipe, self._choices = corpus, recipe, choices
        self.result: Sweep | None = None
        super().__init__()

    def _work(self) -> None:
        options = with_groups(self.corpus, self.recipe | self._choices)
        if self.corpus.cut_at and (group := (self.recipe | self._choices).get("group")):
            labels = read_corpus(*self.corpus.sources, column=group)
            options["groups"] = islice(labels, self.corpus.cut_at)
        options["sizes"] = read_sizes(options["sizes"])
        self._take_turn(options["sizes"] or ())
        self._read_groups(options.get("groups"))
        self.result = sweep(self.corpus.texts, progress=self._report, **options)


def size_adviser(corpus: ChosenCorpus | None, settings: dict[str, Any]) -> None:
    recipe = {key: value for key, value in settings.items() if key not in ("size", "algorithm")}
    job = jobs.find(_JOB, SweepJob)
    with st.expander("Which size? Ask the size adviser", expanded=job is not None):
        st.caption("It trains many sizes with the form's settings, and measures each.")
        left, right = st.columns(2)
        sizes = left.text_input(
            "Sizes to try", placeholder="Automatic", key="sweep_sizes", persist_state="session"
        )
        algorithms = right.multiselect(
            "Algorithms to try",
            list(ALGORITHMS),
            placeholder=settings["algorithm"],
            key="sweep_algorithms",
            persist_state="session",
        ) or [settings["algorithm"]]
        width = left.number_input(
            "Embedding width",
            min_value=1,
            value=DEFAULT_WIDTH,
            step=256,
            help="A model learns this many numbers for each entry.",
            key="sweep_width",
            persist_state="session",
        )
        group = recipe.get("group")
        if corpus and group is None and (columns := likely_groups(corpus)):
            group = right.selectbox(
                "Figures by group",
                columns,
                index=None,
                placeholder="None",
                key="sweep_group",
                persist_state="session",
            )
        fit_on_all = st.checkbox(
            _FIT_ON_ALL,
            help="It otherwise takes a sample of 1 MB, which is quicker.",
            key="sweep_fit_on_all",
            persist_state="session",
        )
        with st.container():
            busy = bool(job and job.running)
            pressed = st.button("Compare sizes", width="stretch", disabled=busy, key="sweep_start")
            if busy:
                waiting(_JOB)
            elif pressed:
                choices = {"sizes": sizes, "algorithms": algorithms, "group": group}
                _start(corpus, recipe, fit_on_all=fit_on_all, **choices)
            elif job:
                _conclude(job, corpus, recipe, width)
        if corpus:
            flags = recipe | {"sizes": sizes.strip() or None, "group": group, "width": width}
            words = [*arguments(corpus, flags), *(f"--algorithm={name}" for name in algorithms)]
            words += ["--fit-on-all"] * fit_on_all
            command_box(shlex.join(["workbench", "sweep", *words]))


def _start(corpus: ChosenCorpus | None, recipe: dict[str, Any], **choices: Any) -> None:
    if corpus is None:
        messages.error("There is no text to measure. Paste some, or upload a file that reads.")
        return
    if part := shown_first_part(corpus):
        title = f"Comparing sizes on {corpus.name}"
        jobs.start(_JOB, title, lambda: SweepJob(part, recipe, **choices))
        st.rerun()


def _conclude(
    job: SweepJob, corpus: ChosenCorpus | None, recipe: dict[str, Any], width: int
) -> None:
    jobs.mark_seen(_JOB)
    if job.result is None:
        show = messages.error if job.error else messages.notice
        show(job.error or "The comparison of sizes was cancelled.")
        return
    text = corpus and (corpus.sources, corpus.column)
    current = text == (job.corpus.sources, job.corpus.column) and all(
        options_for(name, _given(job.recipe)) == options_for(name, _given(recipe))
        for name in job.result.advice
    )
    if not current:
        messages.notice("The corpus or the settings have changed since. Compare sizes again.")
    if count := job.corpus.cut_at:
        messages.notice(
            f"These figures are for the first {count:,} documents. The command below reads all."
        )
    for notice in job.notices:
        messages.notice(notice, {"fit_on_all": f"“{_FIT_ON_ALL}”"})
    show_advice(job.result, width, current=current)


def _given(recipe: dict[str, Any]) -> dict[str, Any]:
    """The form hides what its algorithm does not take, and that is then at its default."""
    return {name: value for name, value in recipe.items() if value != getattr(Trainer, name, None)}
