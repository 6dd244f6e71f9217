"""Choosing the documents to measure on, so that no tokenizer is judged on what it learnt from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from workbench.analysis.measuring.documents import Documents, Flags
from workbench.text.training.holdout import held_out
from workbench.tokens import Encoder


@dataclass(frozen=True, eq=False)
class MeasuredDocuments:
    chosen: Flags
    # The tokenizers trained on this corpus, and those of them that saw the chosen documents.
    trained: tuple[str, ...]
    trained_on_it: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        notes = []
        if not self.chosen.all():
            fair = listed(name for name in self.trained if name not in self.trained_on_it)
            notes.append(
                f"Every tokenizer is measured on the {self.chosen.sum():,} of "
                f"{len(self.chosen):,} documents that were held out from the training of {fair}."
            )
        if self.trained_on_it:
            notes.append(
                f"This is training text for {listed(self.trained_on_it)}, so the figures look too "
                "good. "
                "Measure on a held-out share, or on other text."
            )
        return notes


def select(
    encoders: Mapping[str, Encoder], documents: Documents, *, whole_corpus: bool = False
) -> MeasuredDocuments:
    """The documents that every tokenizer with a held-out share held out, or else all of them."""
    unseen = {
        name: held_out(documents.texts, record.hold_out, record.seed)
        for name, encoder in encoders.items()
        if (record := encoder.origin.corpus) and record.fingerprint == documents.fingerprint
    }
    chosen = everything = np.ones(len(documents), np.bool_)
    for held in unseen.values():
        if held.any():
            chosen = chosen & held
    if whole_corpus or not documents.utf8_bytes[chosen].any():
        chosen = everything
    trained_on_it = tuple(name for name, held in unseen.items() if not held[chosen].all())
    return MeasuredDocuments(chosen, tuple(unseen), trained_on_it)


def listed(names: Iterable[str]) -> str:
    *most, last = map(repr, names)
    return f"{', '.join(most)} and {last}" if most else last
