"""The ids of words that an encoder has met, so that it need not match them again."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.subword.building.counting import Words
from workbench.subword.kernels import lookup, scan
from workbench.subword.kernels.compiler import Bytes, Int32s, Int64s
from workbench.subword.threads import thread_count
from workbench.tokens import Ragged

# The threads' caches share these, which hold them to about 100 MB. Beyond eight threads they grow.
MOST_WORDS = 1 << 19
MOST_VALUES = 1 << 24
_MOST_SHARES = 8
# So many words are looked up in one turn, with scratch arrays that stay in the processor's cache.
_AT_ONCE = 1 << 16
_CACHE_LINE = 64


class WordCache:
    """It learns words as it goes, so only one thread may use it at a time."""

    def __init__(self) -> None:
        self.words = 0
        self._slots = _empty_slots(4 * lookup.AHEAD)
        self._pool_ids, self._pool = np.zeros(0, np.int32), np.zeros(0, np.uint8)
        # How much of those two is in use.
        self._pooled = np.zeros(2, np.int64)
        self._ids = np.empty(4 * _AT_ONCE, np.int32)
        self._places = np.empty(_AT_ONCE + 1, np.int32)
        self._gaps, self._new = np.empty((2, _AT_ONCE, 2), np.int32)
        self._keys = np.empty((lookup.AHEAD, 3), np.uint64)

    @property
    def is_full(self) -> bool:
        shares = min(thread_count(), _MOST_SHARES)
        return self.words * shares > MOST_WORDS or int(self._pooled.sum()) * shares > MOST_VALUES

    def encode(
        self,
        data: Bytes,
        starts: Int32s,
        ends: Int32s,
        rows: Int64s,
        pieces_of: Callable[[Words], tuple[Int32s, Int32s]],
    ) -> Ragged:
        """The ids of the words that `find_words` found. `pieces_of` matches those that are new."""
        parts, offsets = [np.zeros(0, np.int32)], np.zeros(len(rows), np.int64)
        first = written = 0
        while first < len(starts):
            spans = starts[first : first + _AT_ONCE], ends[first : first + _AT_ONCE]
            # Room for a guess at the new words. With more of them the turn ends early.
            room = self._make_room((len(starts) - first) // 4 + lookup.AHEAD)
            pools, scratch = (self._pool, self._pool_ids), (self._places, self._gaps, self._new)
            done, missed, added = lookup.look_up(
                data, *spans, self._slots, room, *pools, self._ids, *scratch, self._keys
            )
            if not done:
                # One word has more ids than there is space for.
                self._ids = np.empty(2 * len(self._ids), np.int32)
                continue
            extra = self._learn(data, *spans, self._new[:added], pieces_of)
            own = slice(*np.searchsorted(rows, [first, first + done], "right"))
            ids, places = lookup.splice(
                self._ids, self._places[: done + 1], self._gaps[:missed], *extra, rows[own] - first
            )
            offsets[own] = written + places
            parts.append(ids)
            first, written = first + done, written + len(ids)
        return Ragged(np.concatenate(parts), offsets)

    def _make_room(self, wanted: int) -> int:
        """How many more words fit. Half of the slots stay empty, so that searches are short."""
        if self.words + min(wanted, 64 * lookup.AHEAD, _AT_ONCE) > len(self._slots) // 8:
            slots = _empty_slots(max(len(self._slots) // 2, 4 * min(wanted, _AT_ONCE)))
            lookup.move_slots(self._slots, slots)
            self._slots = slots
        return len(self._slots) // 8 - self.words

    def _learn(
        self,
        data: Bytes,
        starts: Int32s,
        ends: Int32s,
        new: Int32s,
        pieces_of: Callable[[Words], tuple[Int32s, Int32s]],
    ) -> tuple[Int32s, Int32s]:
        if not len(new):
            return np.zeros(0, np.int32), np.zeros(1, np.int32)
        words = Words(*scan.gather(data, starts[new[:, 0]], ends[new[:, 0]]))
        ids, bounds = pieces_of(words)
        lookup.fill_slots(self._slots, new, ids, bounds, words.bounds, self._pooled)
        self._pool_ids = _appended(self._pool_ids, self._pooled[0], ids)
        self._pool = _appended(self._pool, self._pooled[1], words.data)
        self._pooled += len(ids), len(words.data)
        self.words += len(new)
        return ids, bounds


def _empty_slots(fewest: int) -> lookup.Slots:
    size = 4 << (fewest - 1).bit_length()
    spare = np.zeros(size + _CACHE_LINE // 8, np.uint64)
    skip = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[skip : skip + size]


def _appended(pool: NDArray[Any], used: int, values: NDArray[Any]) -> NDArray[Any]:
    if used + len(values) > len(pool):
        pool, old = np.empty(2 * (used + len(values)), pool.dtype), pool
        pool[:used] = old[:used]
    pool[used : used + len(values)] = values
    return pool
