"""A hash table from a word's bytes to its ids, laid out so that most words take one memory read.

A slot is four 64-bit numbers. The first two are the key: a word of up to 15 bytes is its own, and
a longer one has a hash and is then compared. The other two, read as four 32-bit numbers, are the
number of ids and either those ids, if three can hold them, or the word's index in the pool.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.subword.kernels.compiler import Bytes, Int32s, Int64s, kernel, step
from workbench.subword.kernels.memory import eight_bytes, prefetch

Slots = NDArray[np.uint64]
_MIX = np.uint64(0x9E3779B97F4A7C15)
_ONE, _ALL = np.uint64(1), np.uint64(2**64 - 1)
_INLINE_BYTES, _INLINE_IDS = 15, 3
# Slots are fetched this many words ahead of their use.
_AHEAD = 256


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
def fill_slots(slots: Slots, data: Bytes, bounds: Int32s, ids: Int32s, id_bounds: Int32s) -> None:
    """Bounds: the slots must be a power of two and outnumber the words. The mask keeps to them."""
    values, mask = slots.view(np.int32), np.uint64(len(slots) - 4)
    for word in range(len(bounds) - 1):
        low, high = _key(data, bounds[word], bounds[word + 1])
        at = _home(low, high, mask)
        while slots[at + _ONE]:
            at = at + np.uint64(4) & mask
        slots[at], slots[at + _ONE] = low, high
        first, count, value = (
            id_bounds[word],
            id_bounds[word + 1] - id_bounds[word],
            2 * int(at) + 4,
        )
        values[value], values[value + 1] = count, word
        if count <= _INLINE_IDS and bounds[word + 1] - bounds[word] <= _INLINE_BYTES:
            for offset in range(count):
                values[value + 1 + offset] = ids[first + offset]


@step
def _same(data: Bytes, start: int, end: int, pool: Bytes, bounds: Int32s, word: int) -> bool:
    if end - start != bounds[word + 1] - bounds[word]:
        return False
    # The last seven bytes are in the key.
    for offset in range(0, end - start - 7, 8):
        if eight_bytes(data, start + offset) != eight_bytes(pool, bounds[word] + offset):
            return False
    return True


@kernel
def look_up(
    data: Bytes,
    starts: Int32s,
    ends: Int32s,
    slots: Slots,
    pool: Bytes,
    bounds: Int32s,
    pool_ids: Int32s,
    id_bounds: Int32s,
    ids: Int32s,
) -> tuple[Int32s, Int32s]:
    """Write the ids of the known words. Returns where each word's begin, and the other words.

    Bounds: `ids` is checked, and a word whose ids would not fit counts as unknown. `places` and
    `missing` take one value for each word at most, and `keys` one for each word read ahead.
    """
    values, mask = slots.view(np.int32), np.uint64(len(slots) - 4)
    places = np.empty(len(starts) + 1, np.int32)
    missing = np.empty(len(starts), np.int32)
    keys = np.empty((_AHEAD, 3), np.uint64)
    written, missed = np.uint64(0), 0
    for first in range(0, len(starts), _AHEAD):
        some = min(_AHEAD, len(starts) - first)
        for index in range(some):
            word = np.uint64(first + index)
            low, high = _key(data, starts[word], ends[word])
            keys[index, 0], keys[index, 1], keys[index, 2] = low, high, _home(low, high, mask)
            prefetch(slots, np.int64(keys[index, 2]))
        for index in range(some):
            word = np.uint64(first + index)
            low, high, at = keys[index, 0], keys[index, 1], keys[index, 2]
            while ((slots[at] != low) | (slots[at + _ONE] != high)) and slots[at + _ONE]:
                at = at + np.uint64(4) & mask
            value = at + at + np.uint64(4)
            count, pooled = values[value], values[value + _ONE]
            places[word] = written
            short = ends[word] - starts[word] <= _INLINE_BYTES
            fits = (count > 0) & (np.int64(written) + count + _INLINE_IDS <= len(ids))
            if fits & short & (count <= _INLINE_IDS):
                for offset in range(1, _INLINE_IDS + 1):
                    ids[written + np.uint64(offset - 1)] = values[value + np.uint64(offset)]
            elif fits and (short or _same(data, starts[word], ends[word], pool, bounds, pooled)):
                for offset in range(count):
                    ids[written + np.uint64(offset)] = pool_ids[
                        np.uint64(id_bounds[pooled] + offset)
                    ]
            else:
                missing[missed], count = word, 0
                missed += 1
            written += np.uint64(count)
    places[-1] = written
    return places, missing[:missed]


@kernel
def splice(ids: Int32s, places: Int32s, extra: Int32s, extra_bounds: Int64s) -> Int32s:
    """Insert each stretch of `extra` at its place in `ids`.

    Bounds: `places` and `extra_bounds` rise, so each value of the two arrays is written once.
    """
    joined = np.empty(len(ids) + len(extra), np.int32)
    read = 0
    for stretch in range(len(places) + 1):
        upto = places[stretch] if stretch < len(places) else len(ids)
        for position in range(read, upto):
            joined[np.uint64(position + extra_bounds[stretch])] = ids[np.uint64(position)]
        if stretch < len(places):
            for position in range(extra_bounds[stretch], extra_bounds[stretch + 1]):
                joined[np.uint64(upto + position)] = extra[np.uint64(position)]
        read = upto
    return joined
