"""Choosing a review's thresholds, running it, and caching the result."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from workbench.analysis.measuring.cache import Cache
from workbench.analysis.measuring.group_labels import LoadedCorpus
from workbench.analysis.measuring.unseen import select
from workbench.analysis.review.request import ReviewRequest, Thresholds
from workbench.analysis.review.result import Review
from workbench.analysis.review.reviewing import review_of
from workbench.errors import collect_notices, notify
from workbench.options import options_of
from workbench.origin import Progress
from workbench.tokens import Encoder
from workbench.ui.session import state
from workbench.ui.widgets.controls import control
from workbench.ui.widgets.jobs import awaited
from workbench.ui.widgets.weights import ChosenWeights

_REVIEWS = Cache[tuple[Review, list[str]]](
    600_000, lambda kept: max(len(kept[0].entries), 40_000), fewest=2
)
_REVIEW = "review_job"


def choose_thresholds() -> dict[str, Any]:
    """Those that differ from their defaults."""
    changed = {}
    with st.expander("Thresholds"), st.container(horizontal=True):
        for name, option in options_of(Thresholds).items():
            details: dict[str, Any] = {"step": 0.01, "format": "%g"} if option.kind is float else {}
            value = control(Thresholds, name, f"review_threshold_{name}", width=150, **details)
            if value != option.default:
                changed[name] = value
    return changed


def awaited_review(
    encoder: Encoder, loaded: LoadedCorpus, request: ReviewRequest, weights: ChosenWeights | None
) -> Review | None:
    """None means that it has shown why there is no review yet."""
    inputs, run = _reviewer(encoder, loaded, request, weights)
    title = f"Reviewing “{state.current_tokenizer_name()}”"
    if (made := awaited(_REVIEW, title, loaded.documents.positions, inputs, run)) is None:
        return None
    result, warnings = made
    for warning in warnings:
        notify(warning)
    return result


def reviewed(
    encoder: Encoder, loaded: LoadedCorpus, request: ReviewRequest, progress: Progress
) -> Review:
    """It draws nothing, so a job may call it."""
    _, run = _reviewer(encoder, loaded, request, None)
    return run(progress)[0]


def _reviewer(
    encoder: Encoder, loaded: LoadedCorpus, request: ReviewRequest, weights: ChosenWeights | None
) -> tuple[Hashable, Callable[[Progress], tuple[Review, list[str]]]]:
    """Everything that decides the review, and a function that makes it or finds it in the cache."""
    documents, groups = loaded.documents, loaded.groups(request.groups)
    request = replace(request, groups=groups, weights=weights.model if weights else None)

    def run(progress: Progress) -> tuple[Review, list[str]]:
        with collect_notices() as warnings:
            return review_of(encoder, documents, request, progress=progress), warnings

    # Equal tokenizers may differ in what they were trained on, and so in what is measured.
    selection = select({"": encoder}, documents)
    measured = (selection.chosen.tobytes(), *selection.notes, *encoder.origin.disagreements)
    table = int(pd.util.hash_pandas_object(groups.table).sum()) if groups else None
    settings = (table, weights, *(request.thresholds or {}).items())
    inputs = (encoder.fingerprint, encoder.origin.folder, documents.fingerprint, measured, settings)
    return inputs, lambda progress: _REVIEWS.get(inputs, lambda: run(progress))
