"""The ids of words that an encoder has met, so that it need not match them again.

A cache never changes. An encoder swaps in a larger one between batches, so threads need no lock.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.subword.building.counting import Words, merge_words
from workbench.subword.kernels import lookup, match
from workbench.subword.kernels.compiler import Bytes, Int32s
from workbench.tokens import offsets_of

# These hold a cache to about 100 MB.
MOST_WORDS = 1 << 19
MOST_VALUES = 1 << 24
_CACHE_LINE = 64


@dataclass(frozen=True)
class MatchedWords:
    words: Words
    ids: Int32s
    id_bounds: Int32s

    @property
    def values(self) -> int:
        return len(self.words.data) + len(self.ids)


def merged(parts: Sequence[MatchedWords]) -> MatchedWords:
    """Each word once, in order of first appearance, and no more than a cache may hold."""
    words, _, firsts = merge_words([part.words for part in parts])
    bounds = offsets_of(np.concatenate([np.diff(part.id_bounds) for part in parts]))
    every = np.concatenate([part.ids for part in parts])
    ids, id_bounds = match.spread(
        every, bounds.astype(np.int32), firsts, np.arange(len(firsts) + 1)
    )
    count = min(int(np.searchsorted(id_bounds + words.bounds, MOST_VALUES)) - 1, MOST_WORDS)
    kept = Words(words.data, words.bounds[: count + 1])
    return MatchedWords(kept, ids, id_bounds[: count + 1].astype(np.int32))


class WordCache:
    def __init__(self, known: MatchedWords) -> None:
        self.known = known
        size = 4 << (2 * len(known.words) - 1).bit_length()
        spare = np.zeros(size + _CACHE_LINE // 8, np.uint64)
        skip = -spare.ctypes.data % _CACHE_LINE // 8
        self._slots = spare[skip : skip + size]
        words = known.words
        lookup.fill_slots(self._slots, words.data, words.bounds, known.ids, known.id_bounds)

    def look_up(self, data: Bytes, starts: Int32s, ends: Int32s) -> tuple[Int32s, Int32s, Int32s]:
        """The ids of the known words, where each word's begin, and the indices of the others."""
        known, ids = self.known, np.empty(len(data), np.int32)
        pool = known.words.data, known.words.bounds, known.ids, known.id_bounds
        places, missing = lookup.look_up(data, starts, ends, self._slots, *pool, ids)
        return ids[: places[-1]].copy(), places, missing
