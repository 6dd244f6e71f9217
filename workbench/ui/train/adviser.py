"""The size adviser: asking for a sweep with the form's settings, and showing its advice."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import streamlit as st

from workbench.analysis.sizing.request import SweepRequest, read_sizes
from workbench.analysis.sizing.result import Sweep
from workbench.analysis.sizing.sweep import sweep
from workbench.options import options_of
from workbench.origin import Progress
from workbench.training.algorithms import ALGORITHMS
from workbench.training.recipe import USUAL, Recipe
from workbench.ui.server.classroom import check_typed, visitor_limits
from workbench.ui.session import jobs, state
from workbench.ui.session.job import Job
from workbench.ui.train.button import train_now
from workbench.ui.train.form import command
from workbench.ui.train.groups import likely_groups
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import control, linked_as, of_corpus
from workbench.ui.widgets.corpus import ChosenCorpus, shown_sample
from workbench.ui.widgets.jobs import ended
from workbench.ui.widgets.report import command_box, show_blocks, show_verdict
from workbench.ui.widgets.token_view import token_view

_JOB = "sweep_job"
_OPTIONS = options_of(SweepRequest)


def size_adviser(corpus: ChosenCorpus | None, held: Recipe, group: str | None) -> None:
    """`held` is all that the form holds, for any algorithm."""
    with st.expander("Which size? Ask the size adviser", expanded=bool(jobs.latest(_JOB))):
        st.caption(
            "Describe your model to get a size that suits it. The adviser also trains round sizes "
            "with the settings above, and measures each on your text."
        )
        left, right = st.columns(2)
        with left:
            parameters = control(SweepRequest, "parameters", "sweep_parameters", "Such as 7B")
        with right:
            tokens = control(SweepRequest, "training_tokens", "sweep_tokens", "Such as 2T")
        left, right = st.columns(2)
        sizes = left.text_input(
            _OPTIONS["sizes"].label, placeholder="Automatic", **linked_as("sweep_sizes")
        )
        algorithms = right.multiselect(
            _OPTIONS["algorithms"].label,
            list(ALGORITHMS),
            placeholder=held.algorithm,
            **linked_as("sweep_algorithms", [], ALGORITHMS),
        ) or [str(held.algorithm)]
        with left:
            width = control(
                SweepRequest, "width", "sweep_width", "Automatic", min_value=1, step=256
            )
        if corpus and group is None and (columns := likely_groups(corpus)):
            group = right.selectbox(
                "Results by group",
                columns,
                index=None,
                placeholder="None",
                **of_corpus("sweep_group", None, columns),
            )
        fit_on_all = control(SweepRequest, "fit_on_all", "sweep_fit_on_all")
        with st.container(), messages.reporting():
            request = SweepRequest(
                read_sizes(sizes), algorithms, parameters, tokens, width, fit_on_all
            )
            recipe = _taken_by(algorithms, held)
            inputs = corpus and hash((corpus.sources, corpus.column)), recipe, request, group
            job = jobs.find(_JOB, inputs)
            busy = bool(job and job.running)
            if st.button("Compare sizes", width="stretch", disabled=busy, key="sweep_start"):
                _start(corpus, vars(recipe) | vars(request) | {"groups": group}, inputs)
            elif job and ended(_JOB, job, "The comparison of sizes was cancelled."):
                _conclude(job, USUAL["hold_out"] if recipe.hold_out is None else recipe.hold_out)
            if corpus:
                command_box(command("sweep", corpus, group, recipe, request))


def _taken_by(algorithms: Iterable[Any], held: Recipe) -> Recipe:
    """Less its size, its algorithm, and the options that none of these algorithms takes."""
    each = [held.for_algorithm(name) for name in algorithms]
    taken = {name: value for name, value in vars(held).items() if any(r.takes(name) for r in each)}
    # A sweep holds out the usual share unless it is told another.
    hold_out = None if held.hold_out == USUAL["hold_out"] else held.hold_out
    return replace(Recipe(**taken), size=None, algorithm=None, hold_out=hold_out)


def _start(corpus: ChosenCorpus | None, options: dict[str, Any], inputs: object) -> None:
    if corpus is None:
        messages.error("There is no text to measure. Paste some, or upload a file.")
        return
    if (part := shown_sample(corpus)) is None:
        return

    def work(progress: Progress) -> tuple[Sweep, int | None]:
        return sweep(part.texts, progress=progress, **options), part.sample_size

    job = Job(work, "Comparing sizes", inputs, "compare sizes", size=max(options["sizes"] or [0]))
    jobs.start(_JOB, f"Comparing sizes on {corpus.name}", job)
    st.rerun()


def _conclude(job: Job[tuple[Sweep, int | None]], hold_out: float) -> None:
    assert job.result
    result, count = job.result
    report = result.report()
    show_verdict(report)
    show_blocks(report.section("reasons"))
    if count:
        messages.notice(f"This used a sample of {count:,} documents. The command below reads all.")
    messages.notices(job.notices)
    for name, advice in result.advice.items():
        label = f"Train {name} with {advice.vocab_size:,} tokens"
        st.button(label, on_click=train_now, args=(name, advice.size, hold_out))
    _slide(result, hold_out)
    show_blocks(report.section("figures"))


@st.fragment
@visitor_limits()
def _slide(result: Sweep, hold_out: float) -> None:
    """The user's text under each tokenizer that was measured."""

    def label_of(name: str, size: int) -> str:
        # A model's size may be out of this sample's reach.
        advice = result.advice[name]
        return f"{name} {min(max(size, advice.smallest), advice.largest):,}"

    sizes = {label_of(*each): each for each in result.tokenizers}
    name, advice = next(iter(result.advice.items()))
    chosen = label_of(name, advice.size)
    if len(sizes) > 1:
        if st.session_state.get("sweep_size") not in sizes:
            st.session_state["sweep_size"] = chosen
        chosen = st.select_slider(
            "Your text at each size", list(sizes), key="sweep_size", persist_state="session"
        )
    name, size = sizes[chosen]
    encoder, text = result.tokenizers[name, size], state.current_text()
    check_typed(text)
    pieces = encoder.split(text)
    with st.container(key="slider_split"):
        token_view(encoder, encoder.prepare(text), key="slider_tokens", pieces=pieces, legend=False)
    st.caption(f"Your text takes {len(pieces):,} tokens at a size of {encoder.vocab_size:,}.")
    if size != result.advice[name].size:
        label = f"Train {name} at {size:,}"
        if st.button(label, on_click=train_now, args=(name, size, hold_out)):
            st.rerun()
