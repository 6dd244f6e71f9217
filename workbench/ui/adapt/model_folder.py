"""Writing a copy of the whole model, with its new rows fitted on the corpus."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from workbench.errors import ModelError, SettingError
from workbench.limits import shown_bytes
from workbench.origin import Progress
from workbench.report import Report
from workbench.running.request import FitRequest
from workbench.running.worker import INSTALL_TORCH, has_torch
from workbench.text.corpus import Corpus
from workbench.tokens import Encoder
from workbench.ui.server.classroom import in_classroom
from workbench.ui.session import jobs
from workbench.ui.session.job import Job, Outcome
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import control, linked, private
from workbench.ui.widgets.corpus import ChosenCorpus
from workbench.ui.widgets.jobs import ended, waiting
from workbench.ui.widgets.local_path import expanded
from workbench.ui.widgets.report import show_report

_JOB, _WEIGHTS = "adapt_model_job", "adapt_weights"
_FIT, _MINUTES = "adapt_fit", "adapt_minutes"
_WRITING = "Writing the model"
_DEFAULT_FOLDER = "adapted-model"


class _WeightSizes(NamedTuple):
    model: str
    whole: int
    to_fetch: int
    is_causal: bool


def _write(
    model: str,
    encoder: Encoder,
    folder: str,
    texts: Corpus | None,
    minutes: float,
    progress: Progress,
) -> Report:
    from workbench.exports.model_folder.adapting import adapt_model

    written = adapt_model(model, encoder, folder, texts=texts, minutes=minutes, progress=progress)
    return written.report()


def fitting_words(corpus: ChosenCorpus) -> list[str]:
    """The rest of the `adapt` command that does what the page would."""
    weights: _WeightSizes | None = st.session_state.get(_WEIGHTS)
    if (weights and not weights.is_causal) or not st.session_state.get(_FIT, True):
        return ["-o", _DEFAULT_FOLDER]
    minutes = st.session_state.get(_MINUTES) or FitRequest.minutes
    more = [] if minutes == FitRequest.minutes else [f"--minutes={minutes}"]
    return [*corpus.command_words("--corpus"), *more, "-o", _DEFAULT_FOLDER]


def _outcome(report: Report) -> Outcome:
    return Outcome(f"{report.verdict} {report.detail}")


def model_folder(old: Encoder, new: Encoder, corpus: ChosenCorpus) -> str | None:
    """Returns the model as a command would name it, if one is known."""
    published = old.origin.source if old.origin.revision else ""
    if in_classroom():
        return published or None
    st.subheader("The whole model", anchor=False)
    st.caption(
        "Fewer tokens do not by themselves make a better model. Write a copy of the model that "
        "uses this tokenizer, and see how well it predicts your text. Check its weights first."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "Model",
            published,
            placeholder="The folder or hub name of this tokenizer's model",
            help="A copy of it gets the adapted tokenizer, resized embeddings and a config to "
            "match. The model itself is never changed.",
            **private(
                f"adapt_model_{old.fingerprint}", published, called="the model's name or folder"
            ),
        ).strip()
        asked = st.button("Check its weights", help="Finds their size without downloading them.")
    with st.container(), messages.reporting():
        model = expanded(typed)
        # At the commit that the tokenizer came from, as the branch may have moved on.
        pinned = f"{model}@{old.origin.revision}" if model and model == published else model
        # What was found for another model must not shape this one's command.
        if _WEIGHTS in st.session_state and (asked or st.session_state[_WEIGHTS].model != pinned):
            del st.session_state[_WEIGHTS]
        if asked:
            with st.spinner("Checking the weights"):
                st.session_state[_WEIGHTS] = _weights_of(pinned)
        job = jobs.latest(_JOB)
        weights: _WeightSizes | None = st.session_state.get(_WEIGHTS)
        if job and job.running:
            waiting(_JOB)
        elif weights:
            _confirm(weights, new, corpus, adds=new.vocab_size > old.vocab_size)
        folder = st.session_state.get("adapt_model_folder", "").strip()
        if job and not job.running and job.inputs[:3] == (pinned, new.fingerprint, folder):
            _conclude(job)
        return model or None
    return None


def _weights_of(model: str) -> _WeightSizes:
    from workbench.running.model import check_causal
    from workbench.weights.source import locate

    if not model:
        raise SettingError("No model is named.", "Give its folder or its hub name.")
    source = locate(model)
    sizes = source.size_of(source.shards), source.size_of(source.unfetched(source.shards))
    try:
        check_causal(source)
    except ModelError:
        return _WeightSizes(model, *sizes, is_causal=False)
    return _WeightSizes(model, *sizes, is_causal=True)


def _fitting(weights: _WeightSizes, adds: bool) -> float | None:
    """The minutes to fit for, or None if the model is not to be run."""
    if not weights.is_causal:
        st.caption("Only a model that predicts the next token can be fitted and measured here.")
        return None
    if not has_torch():
        st.caption(f"With the extra `torch`, this would also fit and measure it. {INSTALL_TORCH}")
        return None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not adds:
            measures = st.toggle("Measure it beside the original", True, **linked(_FIT))
            return FitRequest.minutes if measures else None
        if not control(FitRequest, "fit", _FIT):
            return None
        return float(control(FitRequest, "minutes", _MINUTES, step=1.0, format="%g", width=160))


def _confirm(weights: _WeightSizes, new: Encoder, corpus: ChosenCorpus, adds: bool) -> None:
    fetching = "They are already on this computer."
    if weights.to_fetch:
        fetching = f"Writing first downloads {shown_bytes(weights.to_fetch)} of them."
    default = str(Path(_DEFAULT_FOLDER).absolute())
    st.text(f"The weights take {shown_bytes(weights.whole)}. {fetching}")
    minutes = _fitting(weights, adds)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = st.text_input(
            "New folder on this computer",
            default,
            **private("adapt_model_folder", default, called="the model's new folder"),
        ).strip()
        pressed = st.button("Write the model", type="primary")
    if pressed and not folder:
        messages.error("No folder is named. Give a new or an empty one.")
    elif pressed:
        fitting = (None, FitRequest.minutes) if minutes is None else (corpus.texts, minutes)
        work = partial(_write, weights.model, new, expanded(folder), *fitting)
        # The result describes a folder, so it stays when these settings change, and names them.
        used = "" if minutes is None else f"Measured on: {corpus.name}."
        used += f" Minutes allowed for fitting: {minutes:g}." if used and adds else ""
        inputs = weights.model, new.fingerprint, folder, used
        jobs.start(_JOB, _WRITING, Job(work, _WRITING, inputs, describe=_outcome))
        st.rerun()


def _conclude(job: Job[Report]) -> None:
    if ended(_JOB, job, "Writing the model was cancelled. No folder was left.") and job.result:
        show_report(job.result)
        if used := job.inputs[3]:
            st.text(used)
        messages.notices(job.notices)
        st.caption(
            "Encode its training data with the new ids: **Save**, then **Use it in Batches**."
        )
