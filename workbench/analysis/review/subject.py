"""The tokenizer and corpus under review, the facts that checks share, and example lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.analysis.measuring.documents import (
    CannotMeasureError,
    Counts,
    Documents,
    Flags,
)
from workbench.analysis.measuring.measurement import Measurement
from workbench.analysis.review.findings import Example, quoted, readable, some
from workbench.analysis.review.fitness import Characters, Parts
from workbench.analysis.review.request import Thresholds
from workbench.errors import VocabularyError
from workbench.loss import dropped_characters, probe
from workbench.text.scripts import script_of
from workbench.tokens import Encoder, Entry, Ragged
from workbench.wording import counted


class Tally:
    """Counts tokens and dropped characters in a corpus too large to hold, a block at a time."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._known = encoder, dict[str, bool]()
        self.counts = np.zeros(encoder.vocab_size, np.int64)
        specials = encoder.specials
        self._special = [i for i in specials.ids if i != specials.unknown and i < len(self.counts)]
        self.dropped = 0
        self.failure: VocabularyError | None = None

    def add(self, texts: Sequence[str]) -> None:
        if self.failure:
            return
        encoder = self._encoder
        try:
            self.counts += np.bincount(encoder.encode_batch(texts).ids, minlength=len(self.counts))
        except VocabularyError as error:
            self.failure = error
        # As in a measurement, no special token counts but the unknown one.
        self.counts[self._special] = 0
        if not encoder.lossless:
            self.dropped += int(dropped_characters(encoder, texts, self._known).sum())


@dataclass(frozen=True, eq=False)
class Subject:
    encoder: Encoder
    limits: Thresholds
    # Of the corpus or its sample, which is empty if there is none or if it could not be encoded.
    measured: Measurement
    groups: Sequence[str] | None
    trained_on_corpus: bool
    # Why the corpus could not be encoded.
    failure: str
    # The documents that training did not see. Only they are graded on cost.
    unseen: Flags | bool = field(default=True, kw_only=True)
    # Columns that may tell which documents are translations of one another.
    keys: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    # Of all the corpus, if only a sample was measured.
    tally: Tally | None = field(default=None, kw_only=True)

    @cached_property
    def tokens(self) -> list[str]:
        return self.encoder.token_strings

    @cached_property
    def entries(self) -> list[Entry]:
        return list(map(self.encoder.entry, range(self.encoder.vocab_size)))

    @cached_property
    def byte_level(self) -> bool:
        pairs = zip(self.tokens, self.entries, strict=True)
        return any(entry.kind == "byte" and len(token) == 1 for token, entry in pairs)

    def spelling(self, id: int) -> str:
        return readable(self.tokens[id], self.entries[id], byte_level=self.byte_level)

    @cached_property
    def characters(self) -> Characters:
        return Characters(self.measured.prepared)

    @cached_property
    def parts(self) -> Parts:
        """Only for a corpus that has text."""
        return Parts(self.measured, self.characters, self.groups, self.unseen, self.limits)

    @cached_property
    def texts(self) -> dict[int, str]:
        """The tokens that are whole characters: not special, empty, bytes or escapes."""
        return {i: e.text for i, e in enumerate(self.entries) if e.kind == "text" and e.text}

    @cached_property
    def is_learned(self) -> Flags:
        """The tokens of several characters. The rest exist so that any text can be encoded."""
        learned = np.zeros(len(self.entries), np.bool_)
        learned[[i for i, text in self.texts.items() if len(text) > 1]] = True
        # Words that must stay whole were asked for, however little they are used.
        if whole := set(self.encoder.origin.whole_words):
            learned[[i for i, token in enumerate(self.tokens) if token in whole]] = False
        return learned

    @property
    def counts(self) -> Counts:
        return self.measured.id_counts

    @property
    def whole_counts(self) -> Counts:
        """A sample would miss rare tokens, and have them removed."""
        return self.tally.counts if self.tally else self.counts

    @cached_property
    def document_counts(self) -> Counts:
        pieces = self.measured.pieces
        ids, _ = self.uses_by(np.repeat(np.arange(len(pieces)), pieces.lengths))
        return np.bincount(ids, minlength=len(self.counts))

    @cached_property
    def table(self) -> pd.DataFrame:
        columns = {
            "token": self.tokens,
            "text": [entry.text for entry in self.entries],
            "kind": [entry.kind for entry in self.entries],
            "script": [script_of(self.texts.get(i, "")) for i in range(len(self.entries))],
            # A byte token's text spells its bytes out, and each counts as one.
            "length": [
                len(e.text) - 3 * e.text.count("\\x") * (e.kind == "byte") for e in self.entries
            ],
            "count": self.whole_counts,
            "documents": self.document_counts,
        }
        return pd.DataFrame(columns).rename_axis("id")

    def uses_by(self, labels: Counts) -> tuple[Counts, Counts]:
        """Each token in the text has a label. Give the id and count of each (id, label) pair."""
        pairs = np.sort(self.measured.pieces.ids.astype(np.int64) << 32 | labels)
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        return pairs[firsts] >> 32, np.diff(firsts, append=len(pairs))

    def require_corpus(self) -> None:
        corpus, needed = self.measured.documents, self.limits.fewest_characters
        characters = corpus.positions - len(corpus)
        if self.failure or not characters:
            raise CannotMeasureError(self.failure or "This check needs a corpus.")
        if characters < needed:
            size = counted(characters, "character")
            raise CannotMeasureError(
                f"The corpus is too small: it has {size}, and this check needs {needed:,}."
            )

    def probe(self, texts: Sequence[str]) -> Ragged:
        return probe(self.encoder, texts)

    def by_use(self, ids: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted(map(int, ids), key=lambda i: -self.counts[i]))

    def matters(self, ids: Sequence[int]) -> bool:
        """Whether they are much of the vocabulary or text. Any large corpus leaves a few such."""
        counts = self.counts
        harm = max(len(ids) / len(counts), counts[list(ids)].sum() / counts.sum())
        return bool(harm >= self.limits.harmed_share)

    def named(self, ids: Sequence[int]) -> str:
        return some([quoted(self.texts.get(i) or self.spelling(i)) for i in ids])

    def examples(self, ids: Sequence[int]) -> tuple[Example, ...]:
        return examples_among(self.measured, ids)


MOST_EXAMPLES = 5
_CONTEXT = 80
_LONGEST_WORD = 25


def examples_among(measured: Measurement, ids: Sequence[int]) -> tuple[Example, ...]:
    """A use of each of the first tokens that have any, or several uses if they are few."""
    used = [i for i in ids if measured.id_counts[i]][:MOST_EXAMPLES]
    each = MOST_EXAMPLES // max(len(used), 1)
    uses = (np.flatnonzero(measured.pieces.ids == i) for i in used)
    return tuple(example for places in uses for example in examples_at(measured, places, each))


def examples_at(
    measured: Measurement, places: Counts, most: int = MOST_EXAMPLES
) -> tuple[Example, ...]:
    """`places` index the tokens of the text, in order. A repeated document is shown once."""
    pieces, text = measured.pieces, measured.prepared
    documents = np.searchsorted(pieces.offsets, places, "right") - 1
    found: dict[str, Example] = {}
    for first in np.flatnonzero(np.diff(documents, prepend=-1)):
        if len(found) == most:
            break
        row, place = int(documents[first]), places[first]
        if text.texts[row] not in found:
            start, end = (int(at[place] - text.offsets[row]) for at in (pieces.starts, pieces.ends))
            found[text.texts[row]] = excerpt(row, text.texts[row], start, end)
    return tuple(found.values())


def excerpt(row: int, text: str, start: int, end: int) -> Example:
    """The part of a document's line that is near a span, with … wherever it is cut."""
    shown_end = min(end, start + 4 * _CONTEXT)
    before = text[max(start - _CONTEXT - 1, 0) : start].rpartition("\n")[2]
    after = text[shown_end : shown_end + _CONTEXT + 1].partition("\n")[0]
    # A cut falls between words, unless the script has no spaces.
    if len(before) > _CONTEXT:
        before = "…" + before[before.find(" ", 0, _LONGEST_WORD) + 1 :]
    if len(after) > _CONTEXT:
        space = after.rfind(" ", -_LONGEST_WORD)
        after = after[: space if space >= 0 else _CONTEXT] + "…"
    marked = before + text[start:shown_end]
    return Example(row, marked + after, len(before), len(marked))


_STRETCHES = 250
_LENGTH = 160


def sample_of(corpus: Documents) -> list[tuple[int, str]]:
    """Stretches of text, each with its document's number. A small corpus is given whole."""
    if corpus.positions <= _STRETCHES * _LENGTH:
        return [(row, text) for row, text in enumerate(corpus.texts) if text]
    sample = []
    for start in np.linspace(0, corpus.positions - _LENGTH, _STRETCHES).astype(int).tolist():
        first = int(np.searchsorted(corpus.offsets, start, "right")) - 1
        last = int(np.searchsorted(corpus.offsets, start + _LENGTH))
        for row in range(first, last):
            at = start - int(corpus.offsets[row])
            text = corpus.texts[row][max(at, 0) : at + _LENGTH]
            # A stretch starts and ends between words, unless the script has no spaces.
            if at > 0:
                text = text[text.find(" ") + 1 :]
            if at + _LENGTH < len(corpus.texts[row]):
                text = text.rpartition(" ")[0] or text
            if text:
                sample.append((row, text))
    return sample
