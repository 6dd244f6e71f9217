"""Which documents to measure, so that no tokenizer is judged on its own training text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np

from workbench.analysis.measuring.cache import Cache
from workbench.analysis.measuring.documents import Documents, Flags
from workbench.editing.editor import still_held_out
from workbench.errors import Message
from workbench.origin import CorpusRecord
from workbench.text.training.holdout import held_out
from workbench.text.training.learned import Hashes, Learned, Lines, hashes_of_texts, learned_by
from workbench.text.training.training_text import read_with_fingerprint
from workbench.tokenizers.samples import sample_texts
from workbench.tokens import Encoder

# With less text than this, tokens per byte vary too much to judge.
FEWEST_BYTES = 500
# An edit's preview needs this many test documents, or a few long ones.
_TRIAL_DOCUMENTS, _LONG_DOCUMENTS, _LONG_BYTES = 10, 3, 20_000
_TRIAL_SHARE, _MOST_TRIAL_CHARACTERS, _DRAWS = 0.1, 1_000_000, 20
_LINES = Cache[Lines](2_000_000, lambda lines: max(len(lines.rows), 100_000), fewest=2)


@dataclass(frozen=True, eq=False)
class MeasuredDocuments:
    chosen: Flags
    # The tokenizers that learned from some of this corpus, and from some of the chosen documents.
    trained: tuple[str, ...]
    trained_on_it: tuple[str, ...]

    @property
    def notes(self) -> list[Message]:
        notes = []
        if not self.chosen.all():
            fair = listed(name for name in self.trained if name not in self.trained_on_it)
            text = (
                f"Only {self.chosen.sum():,} of {len(self.chosen):,} documents are measured: "
                f"those that were held out from the training of {fair}."
            )
            notes.append(Message(text, code="held-out-only"))
        if self.trained_on_it:
            text = (
                f"This is training text for {listed(self.trained_on_it)}, so those figures look "
                "too good and are not ranked. Measure on other text."
            )
            notes.append(Message(text, code="training-text"))
        return notes


def learned_from(encoder: Encoder, documents: Documents) -> Flags:
    """For each document, whether training or an edit has learned from it."""
    learned = learned_by(encoder)
    if not learned:
        return np.zeros(len(documents), np.bool_)
    if learned.by_rule and learned.corpus:
        learned.add(_sample_hashes(learned.corpus))
    lines = _LINES.get(documents.fingerprint, lambda: Lines(documents.texts))
    flags, record, whole = (
        learned.flags(lines, documents.fingerprint),
        learned.corpus,
        documents.sample_of,
    )
    if learned.by_rule and record and whole and record.fingerprint == whole.fingerprint:
        flags |= ~held_out(documents.texts, record.hold_out, record.seed)
    return flags


def is_unrecorded(encoder: Encoder) -> bool:
    """Whether it was trained elsewhere, so that only its whole training corpus is recognised."""
    learned = learned_by(encoder)
    return bool(learned.by_rule and learned.corpus and not _sample_hashes(learned.corpus).size)


def select(
    encoders: Mapping[str, Encoder], documents: Documents, *, whole_corpus: bool = False
) -> MeasuredDocuments:
    """Choose the documents that no tokenizer learned from.

    If a tokenizer learned from nearly all of them, we measure its training text and say so.
    """
    every = {name: learned_from(encoder, documents) for name, encoder in encoders.items()}
    learned = {name: flags for name, flags in every.items() if flags.any()}
    sizes = documents.utf8_bytes

    def is_enough(rows: Flags) -> bool:
        return bool(sizes[rows].sum() >= min(FEWEST_BYTES, sizes.sum() / 2))

    chosen = everything = np.ones(len(documents), np.bool_)
    for flags in learned.values():
        if is_enough(~flags):
            # Training does not record blank documents, and they could outnumber the held-out ones.
            chosen = chosen & ~flags & _has_text(documents)
    if whole_corpus or not is_enough(chosen):
        chosen = everything
    trained_on_it = tuple(name for name, flags in learned.items() if flags[chosen].any())
    return MeasuredDocuments(chosen, tuple(learned), trained_on_it)


def trial_documents(encoder: Encoder, corpus: Documents) -> Flags:
    """Choose the documents to hold out from an edit's preview and test it on. There may be none.

    They are new to the tokenizer, unless it has learned from them all.
    """
    has_text = _has_text(corpus)
    held = still_held_out(encoder, corpus.texts, corpus.fingerprint) & has_text
    if held.any():
        return held
    unseen = has_text & ~learned_from(encoder, corpus)
    pool = unseen if unseen.any() else has_text
    share = min(_TRIAL_SHARE, _MOST_TRIAL_CHARACTERS / max(corpus.characters[pool].sum(), 1))
    # The first draw takes too little from a small corpus, or from a few source files.
    for draw in range(_DRAWS):
        drawn = pool & held_out(corpus.texts, min(share * 2**draw, 2 * _TRIAL_SHARE), draw)
        if drawn.any() and has_text[~drawn].any():
            if is_enough_for_figures(corpus, drawn):
                return drawn
            held = held if held.any() else drawn
        if draw >= 1 and held.any():
            break
    return held


def is_enough_for_figures(corpus: Documents, rows: Flags) -> bool:
    """Whether there are enough of these documents for a rate to be reliable."""
    count, size = len(set(compress(corpus.texts, rows.tolist()))), corpus.utf8_bytes[rows].sum()
    needed = _LONG_DOCUMENTS if size >= _LONG_BYTES else _TRIAL_DOCUMENTS
    return bool(count >= needed and size >= FEWEST_BYTES)


def _has_text(documents: Documents) -> Flags:
    return np.fromiter(map(bool, map(str.strip, documents.texts)), np.bool_, len(documents))


@lru_cache(32)
def _sample_hashes(corpus: CorpusRecord) -> Hashes:
    """The sample tokenizers have no training record, so we make one from their corpora."""
    texts, fingerprint = read_with_fingerprint(sample_texts(corpus.name))
    learned = Learned(corpus, by_rule=True).flags(Lines(texts), fingerprint)
    return hashes_of_texts(compress(texts, learned.tolist()))


def listed(names: Iterable[str]) -> str:
    *most, last = map(repr, names)
    return f"{', '.join(most)} and {last}" if most else last
