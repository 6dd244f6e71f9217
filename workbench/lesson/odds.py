"""A real model's odds for the token after a prompt, as typed and as repaired."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from workbench.errors import WorkbenchError, notify
from workbench.lesson.pictures import bar, note, quoted, spelled
from workbench.origin import Progress, ignore_progress
from workbench.running.model import LanguageModel
from workbench.running.worker import has_torch
from workbench.tokenizers import hub
from workbench.tokenizers.known_models import SMALL_MODEL
from workbench.weights.source import download_size

_WOULD_SHOW = "With a model, this step also shows its odds for the next token."
_TOP, _TAIL = 4, 14


def ready_model() -> str | None:
    """The small model, if it can run with no download."""
    with suppress(WorkbenchError):
        if has_torch() and hub.is_cached(SMALL_MODEL) and not download_size(SMALL_MODEL):
            return SMALL_MODEL
    return None


def missing(remedy: str) -> str:
    return note(f"{_WOULD_SHOW} {remedy}")


def left_out(remedy: str) -> str:
    """For a handout. Only its maker can act on the remedy."""
    notify(f"The handout has no model's odds. {remedy}", "no-model")
    return ""


def odds_picture(
    model: LanguageModel, prompts: Sequence[str], progress: Progress = ignore_progress
) -> str:
    encoder, columns = model.encoder, []
    for text in prompts:
        [ids] = model.documents([text])
        scores = model.score_from(ids, len(ids) - 1, _TOP, progress)
        bars = "".join(
            bar(odds, 1, f"{odds:.1%} for {quoted(spelled(encoder, id))}")
            for id, _, odds in scores.likeliest(0, encoder.token_strings)
        )
        tail = f"…{text[-_TAIL:]}" if text[_TAIL:] else text
        columns.append(f'<div class="wb-way">{note(f"Likeliest after {quoted(tail)}")}{bars}</div>')
    said = note(f"The odds are from {Path(model.weights.name).name}, with its own tokenizer.")
    return f'<div class="wb-columns" data-testid="wb-odds">{"".join(columns)}</div>{said}'
