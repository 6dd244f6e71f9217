"""How well a tokenizer's cuts fall on the ends of reference units."""

import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.analysis.measuring.cache import Cache
from workbench.analysis.measuring.documents import Counts, Documents, Flags
from workbench.analysis.measuring.edits import edits
from workbench.analysis.measuring.measurement import Measurement, measure, sums
from workbench.analysis.measuring.metrics import share
from workbench.analysis.measuring.segmented import segmented_units
from workbench.analysis.measuring.syntax import syntax_units
from workbench.analysis.measuring.units import Units
from workbench.errors import whole_number
from workbench.tokens import Encoder

__all__ = ["Alignment", "Miss", "Units", "alignment", "segmented_units", "syntax_units"]

# The most characters shown on each side of a unit, and of the unit itself.
_CONTEXT = 60


class Miss(NamedTuple):
    # The first document or row in which this unit is missed, counted from 1.
    document: int
    unit: str
    # Its line there, or its word.
    text: str
    # How often a unit spelt so is missed.
    times: int


@dataclass(frozen=True, eq=False)
class Alignment:
    units: Units
    # For each unit: whether both its ends are cuts, and whether it is also just one token.
    is_aligned: Flags
    is_whole: Flags

    @property
    def aligned(self) -> Counts:
        """For each document, as are `whole` and `total`."""
        return sums(self.is_aligned, self.units.offsets)

    @property
    def whole(self) -> Counts:
        return sums(self.is_whole, self.units.offsets)

    @property
    def total(self) -> Counts:
        return np.diff(self.units.offsets)

    @property
    def share(self) -> float:
        """A tokenizer that cuts everywhere scores 1, so show `whole_share` beside it."""
        return share(self.is_aligned.sum(), len(self.is_aligned))

    @property
    def whole_share(self) -> float:
        return share(self.is_whole.sum(), len(self.is_whole))

    def worst(self, n: int = 5) -> list[Miss]:
        """The units that are missed most often."""
        units, text = self.units, self.units.documents.joined
        missed: dict[str, list[int]] = {}
        spans = (edge[~self.is_aligned].tolist() for edge in (units.starts, units.ends))
        for start, end in zip(*spans, strict=True):
            missed.setdefault(text[start : min(end, start + _CONTEXT)], []).append(start)
        ranked = sorted(missed, key=lambda unit: -len(missed[unit]))
        examples = []
        for unit in ranked[: whole_number(n, "The number", minimum=0)]:
            start = missed[unit][0]
            end = start + len(unit)
            number = units.numbers[np.searchsorted(units.documents.offsets, start, "right") - 1]
            before = text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
            after = text[end : end + _CONTEXT].partition("\n")[0]
            examples.append(Miss(int(number), unit, before + unit + after, len(missed[unit])))
        return examples


ALIGNMENTS = Cache[Alignment](24, lambda result: 1, fewest=24)


def alignment(encoder: Encoder, units: Units) -> Alignment:
    """A unit that is lost, to an unknown token or to a text step, is not aligned."""
    key = encoder.fingerprint, units.fingerprint
    found = ALIGNMENTS.get(key, lambda: _alignment(measure(encoder, units.documents), units))
    # Equal units may come with other notes.
    return found if found.units is units else Alignment(units, found.is_aligned, found.is_whole)


def _alignment(measured: Measurement, units: Units) -> Alignment:
    text = units.documents
    starts, ends = _spans_in_original(measured)
    drawn = text.before_spaces[ends] > starts
    starts, ends, unknown = starts[drawn], ends[drawn], measured.is_unknown[drawn]
    # Pieces that share a character part inside it, which is at neither's end.
    apart = np.ones(len(starts) + 1, np.bool_)
    apart[1:-1] = ends[:-1] <= starts[1:]
    cuts = np.zeros(text.positions, np.bool_)
    for edges in (starts[apart[:-1]], ends[apart[1:]], text.offsets[:-1], text.offsets[1:] - 1):
        cuts[text.before_spaces[edges]] = True

    def touching(chosen: Flags) -> Counts:
        begun = np.searchsorted(np.sort(starts[chosen]), units.ends)
        return begun - np.searchsorted(np.sort(ends[chosen]), units.starts, "right")

    known = touching(~unknown)
    kept = (known > 0) & (touching(unknown) == 0)
    aligned = kept & cuts[text.before_spaces[units.starts]] & cuts[units.ends]
    return Alignment(units, aligned, aligned & (known == 1))


def _spans_in_original(measured: Measurement) -> tuple[Counts, Counts]:
    starts, ends = measured.pieces.starts.astype(np.int64), measured.pieces.ends.astype(np.int64)
    if measured.prepared is measured.documents:
        return starts, ends
    start_of, end_of = _origins(measured.documents, measured.prepared)
    return start_of[starts], np.where(ends > starts, end_of[ends - 1], start_of[starts])


def _origins(original: Documents, prepared: Documents) -> tuple[Counts, Counts]:
    """For each character after the text steps, the span that it came from."""
    starts = np.repeat(original.offsets[1:] - 1, np.diff(prepared.offsets))
    ends = starts.copy()
    places = original.offsets.tolist(), prepared.offsets.tolist()
    for old, new, source, target in zip(original.texts, prepared.texts, *places, strict=False):
        for tag, a, b, c, d in edits(_folded(old), _folded(new)):
            here = slice(target + c, target + d)
            if tag == "insert":
                # An added space came from nothing, and an added mark from the letter before it.
                starts[here] = source + a - (~prepared.is_space[here] & (a > 0))
                ends[here] = source + a
            elif tag != "delete":
                starts[here] = np.arange(source + a, source + b)
                ends[here] = starts[here] + 1
    return starts, ends


def _folded(text: str) -> str:
    """As long as the text, with each character as its base letter, which steps tend to keep."""
    return text.translate(
        {ord(c): unicodedata.normalize("NFKD", c)[0].lower()[0] for c in set(text)}
    )
