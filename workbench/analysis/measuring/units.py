"""The reference units that a tokenizer's cuts are held against."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from workbench.analysis.measuring.documents import Counts, Documents, documents_of
from workbench.tokens import offsets_of


@dataclass(frozen=True, eq=False)
class Units:
    # The texts that have units: source files, or words.
    documents: Documents
    # Each one's number among the documents or rows given, counted from 1.
    numbers: Counts
    # Positions in `documents`. No unit starts or ends with white space.
    starts: Counts
    ends: Counts
    # Where each document's units begin.
    offsets: Counts
    # The documents that were tried and do not parse.
    left_out: int = 0
    # The documents of each programming language.
    languages: dict[str, int] = field(default_factory=dict)
    # What a reader should know of how the units were chosen.
    notes: tuple[str, ...] = ()

    @cached_property
    def fingerprint(self) -> str:
        arrays = b"".join(array.tobytes() for array in (self.numbers, self.starts, self.ends))
        return hashlib.sha256(self.documents.fingerprint.encode() + arrays).hexdigest()


def units_of(texts: list[str], numbers: list[int], spans: Sequence[Counts]) -> Units:
    """`spans` has, for each text, a row with the start and end of each unit, in code points."""
    documents = documents_of(texts)
    counts = [len(each) for each in spans]
    starts, ends = np.concatenate(spans).T + np.repeat(documents.offsets[:-1], counts)
    drawn = np.append(np.flatnonzero(~documents.is_space), documents.positions)
    starts = drawn[np.searchsorted(drawn, starts)]
    ends = documents.before_spaces[ends].astype(np.int64)
    kept = starts < ends
    offsets = offsets_of(kept.astype(np.int64))[offsets_of(counts)]
    return Units(documents, np.array(numbers, np.int64), starts[kept], ends[kept], offsets)
