"""Bigram bits per byte for each size of a sweep, always from the same two sets of documents."""

from collections.abc import Callable

import numpy as np

from workbench.analysis.measuring.bigram import BigramModel, require_enough
from workbench.analysis.measuring.cannot_measure import CannotMeasureError
from workbench.errors import Message, NamedOption, notify
from workbench.limits import shown_bytes
from workbench.text.blocks import reporting
from workbench.tokens import Encoder

# Fitting on a whole corpus at each size takes longer than all the rest of a sweep.
FIT_BYTES, SCORED_BYTES = 1_000_000, 200_000
_FEWEST_SAMPLED = 30


class Predictability:
    def __init__(self, training: list[str], held_out: list[str], *, whole: bool) -> None:
        if not held_out:
            raise CannotMeasureError(
                "A bigram model must be scored on held-out text.", "Give more documents."
            )
        self._fit = training if whole else _sample(training, FIT_BYTES)
        self._scored = held_out if whole else _sample(held_out, SCORED_BYTES)
        require_enough(self._fit, self._scored)
        self._bytes = _size(self._scored)
        if len(self._fit) < len(training) or len(self._scored) < len(held_out):
            notify(
                Message(
                    f"The bigram model is fitted on a sample of {shown_bytes(_size(self._fit))} "
                    f"and scored on {shown_bytes(self._bytes)}, so its figures compare only with "
                    "each other. To use all the text, which is slower, set ",
                    NamedOption("fit_on_all"),
                    ".",
                )
            )

    def bits_per_byte(self, encoder: Encoder, report: Callable[[], None]) -> float:
        fit, scored = (
            encoder.encode_batch(reporting(t, report)) for t in (self._fit, self._scored)
        )
        return float(BigramModel(fit, encoder.vocab_size).bits(scored).sum() / self._bytes)


def _sample(texts: list[str], most_bytes: int) -> list[str]:
    chosen: list[str] = []
    size = 0
    for index in np.random.default_rng(0).permutation(len(texts)):
        if size >= most_bytes and len(chosen) >= _FEWEST_SAMPLED:
            return chosen
        size += len(texts[index].encode())
        chosen.append(texts[index])
    return texts


def _size(texts: list[str]) -> int:
    return sum(len(text.encode()) for text in texts)
