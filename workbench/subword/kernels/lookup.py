"""A hash table from a word's bytes to its ids, laid out so that most words take one memory read.

A slot is four 64-bit numbers. The first two are the key: a word of up to 15 bytes is its own, and
a longer one has a hash and is then compared. The other two, read as four 32-bit numbers, are the
number of ids and then those ids, if the word is short and three can hold them. Otherwise they go on
with where its ids begin in their pool, where its bytes begin in theirs, and its length. A word that
is not yet matched has no ids, and its index among the new words.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.subword.kernels.compiler import Bytes, Int32s, Int64s, bare_kernel, kernel, step
from workbench.subword.kernels.memory import eight_bytes, prefetch

Slots = NDArray[np.uint64]
_MIX = np.uint64(0x9E3779B97F4A7C15)
_ONE, _TWO, _THREE, _ALL = map(np.uint64, (1, 2, 3, 2**64 - 1))
_INLINE_BYTES, _INLINE_IDS = 15, 3
# Slots are fetched this many words ahead of their use.
AHEAD = 128


@step
def _key(data: Bytes, start: int, end: int) -> tuple[Any, Any]:
    length = end - start
    low = eight_bytes(data, start) << np.uint64(64 - 8 * min(length, 8))
    rest = np.uint64(8 * min(max(length - 8, 0), 7))
    high = eight_bytes(data, start + min(length, 8)) & ~(_ALL << rest)
    if length > _INLINE_BYTES:
        for position in range(start + 8, end - 8, 8):
            low = (low ^ low >> np.uint64(32)) * _MIX ^ eight_bytes(data, position)
        high = eight_bytes(data, end - 8) >> np.uint64(8)
    return low, high << np.uint64(8) | np.uint64(min(length, 255))


@step
def _home(low: Any, high: Any, mask: Any) -> Any:
    """The index of the first number of the slot where a key's search begins."""
    mixed = (low ^ low >> np.uint64(32) ^ high * _MIX) * _MIX
    return mixed >> np.uint64(36) & mask


@kernel
def move_slots(old: Slots, slots: Slots) -> None:
    """Bounds: the slots must be a power of two and outnumber the words. The mask keeps to them."""
    mask = np.uint64(len(slots) - 4)
    for source in range(0, len(old), 4):
        if old[source + 1]:
            at = _home(old[source], old[source + 1], mask)
            while slots[at + _ONE]:
                at = at + np.uint64(4) & mask
            for offset in range(4):
                slots[at + np.uint64(offset)] = old[source + offset]


@step
def _same(data: Bytes, start: int, length: int, other: Bytes, other_start: int) -> bool:
    # The last seven bytes are in the key.
    for offset in range(0, length - 7, 8):
        if eight_bytes(data, start + offset) != eight_bytes(other, other_start + offset):
            return False
    return True


@bare_kernel
def look_up(
    data: Bytes,
    starts: Int32s,
    ends: Int32s,
    slots: Slots,
    room: int,
    pool: Bytes,
    pool_ids: Int32s,
    ids: Int32s,
    places: Int32s,
    gaps: Int32s,
    new: Int32s,
    keys: Slots,
) -> tuple[int, int, int]:
    """Write the ids of the known words, and give each other word a slot, for `fill_slots`.

    `places` gets where each word's ids begin, and then their end. `gaps` gets a row for each use
    of a new word: its index among the words, and among the new ones. `new` gets a row for each
    new word: its first use, and its slot. It stops early when `room` more slots or `ids` are
    nearly used up, and returns the numbers of words done, of gaps and of new words.

    Bounds: `room` must leave a slot empty. `places` must be longer than `starts`, and `gaps` and
    `new` as long. `ids` is checked for each word, and `keys` must have `AHEAD` rows of three.
    """
    values, mask = slots.view(np.int32), np.uint64(len(slots) - 4)
    written = done = missed = added = 0
    while done < len(starts) and added + AHEAD <= room:
        some = min(AHEAD, len(starts) - done)
        for index in range(some):
            word = np.uint64(done + index)
            low, high = _key(data, starts[word], ends[word])
            keys[index, 0], keys[index, 1], keys[index, 2] = low, high, _home(low, high, mask)
            prefetch(slots, np.int64(keys[index, 2]))
        for index in range(some):
            word = np.uint64(done + index)
            low, high, at = keys[index, 0], keys[index, 1], keys[index, 2]
            places[word] = written
            short = high & np.uint64(255) <= np.uint64(_INLINE_BYTES)
            while True:
                value = at + at + np.uint64(4)
                if (slots[at] == low) & (slots[at + _ONE] == high):
                    if short:
                        break
                    start, length = starts[word], ends[word] - starts[word]
                    if values[value + _THREE] == length and (
                        _same(data, start, length, pool, values[value + _TWO])
                        if values[value]
                        else _same(data, start, length, data, values[value + _TWO])
                    ):
                        break
                elif not slots[at + _ONE]:
                    slots[at], slots[at + _ONE] = low, high
                    values[value + _ONE], values[value + _TWO] = added, starts[word]
                    values[value + _THREE] = ends[word] - starts[word]
                    new[added, 0], new[added, 1] = word, at
                    added += 1
                    break
                at = at + np.uint64(4) & mask
            count, first = values[value], values[value + _ONE]
            if written + count + _INLINE_IDS > len(ids) and count:
                return done + index, missed, added
            if short & (count > 0) & (count <= _INLINE_IDS):
                for offset in range(_INLINE_IDS):
                    ids[np.uint64(written + offset)] = values[value + np.uint64(offset + 1)]
            elif count:
                offset = 0
                while offset < count:
                    ids[np.uint64(written + offset)] = pool_ids[np.uint64(first + offset)]
                    offset += 1
            else:
                gaps[missed, 0], gaps[missed, 1] = word, first
                missed += 1
            written += count
        done += some
    places[done] = written
    return done, missed, added


@kernel
def fill_slots(
    slots: Slots, new: Int32s, ids: Int32s, id_bounds: Int32s, bounds: Int32s, pooled: Int64s
) -> None:
    """Complete the new words, whose ids and bytes go into the pools at the two places `pooled`.

    Bounds: `new` is as `look_up` left it, and both kinds of bounds are one longer.
    """
    values = slots.view(np.int32)
    for word in range(len(new)):
        first, value = id_bounds[word], 2 * new[word, 1] + 4
        count = values[value] = id_bounds[word + 1] - first
        if count <= _INLINE_IDS and bounds[word + 1] - bounds[word] <= _INLINE_BYTES:
            for offset in range(count):
                values[value + 1 + offset] = ids[first + offset]
        else:
            values[value + 1], values[value + 2] = pooled[0] + first, pooled[1] + bounds[word]


@kernel
def splice(
    ids: Int32s, places: Int32s, gaps: Int32s, extra: Int32s, bounds: Int32s, rows: Int64s
) -> tuple[Int32s, Int64s]:
    """Fill the gaps with the new words' ids, and tell where the words `rows` then begin.

    Bounds: the size is summed first. `places`, `rows` and the gaps' words rise, within `places`.
    """
    size = places[-1]
    for gap in range(len(gaps)):
        size += bounds[gaps[gap, 1] + 1] - bounds[gaps[gap, 1]]
    joined, offsets = np.empty(size, np.int32), np.empty(len(rows), np.int64)
    read = shift = row = 0
    for gap in range(len(gaps) + 1):
        word = gaps[gap, 0] if gap < len(gaps) else len(places) - 1
        while row < len(rows) and rows[row] <= word:
            offsets[row] = places[rows[row]] + shift
            row += 1
        for position in range(read, places[word]):
            joined[np.uint64(position + shift)] = ids[np.uint64(position)]
        read = places[word]
        if gap < len(gaps):
            piece, end = bounds[gaps[gap, 1]], bounds[gaps[gap, 1] + 1]
            while piece < end:
                joined[np.uint64(read + shift)] = extra[np.uint64(piece)]
                shift += 1
                piece += 1
    return joined, offsets
