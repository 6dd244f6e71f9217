"""Telling the distinct words of UTF-8 apart, and placing them in their documents."""

from typing import Any

import numpy as np

from workbench.subword.kernels.compiler import Bytes, Int32s, bare_kernel, kernel, step
from workbench.subword.kernels.memory import eight_bytes

# Words are read eight bytes at a time, so every buffer needs this much to spare at its end.
PADDING = 8
_DOCUMENT_END = 0xFF
_MIX = np.uint64(0x9E3779B97F4A7C15)


@step
def _up_to_eight(data: Bytes, start: int, end: int) -> Any:
    """The bytes from start to end, or the first eight, as a number. Assumes little-endian."""
    return eight_bytes(data, start) << np.uint64(64 - 8 * min(end - start, 8))


@step
def _key(data: Bytes, start: int, end: int) -> Any:
    """A word of up to seven bytes is its own key. A longer one has a hash, with a low byte of 8."""
    if end - start < 8:
        return _up_to_eight(data, start, end) | np.uint64(end - start)
    mixed = np.uint64(end - start)
    for position in range(start, end - 8, 8):
        mixed = (mixed ^ eight_bytes(data, position)) * _MIX
        mixed ^= mixed >> np.uint64(32)
    mixed = (mixed ^ eight_bytes(data, end - 8)) * _MIX
    return (mixed ^ mixed >> np.uint64(32)) << np.uint64(8) | np.uint64(8)


@step
def _same_long_word(data: Bytes, start: int, end: int, other: int, other_end: int) -> bool:
    if end - start != other_end - other:
        return False
    for offset in range(0, end - start - 8, 8):
        if eight_bytes(data, start + offset) != eight_bytes(data, other + offset):
            return False
    return bool(eight_bytes(data, end - 8) == eight_bytes(data, other_end - 8))


@kernel
def number_words(data: Bytes, starts: Int32s, ends: Int32s) -> tuple[Int32s, Int32s]:
    """Number the distinct words as they first appear: each word's number, and each first place.

    Bounds: the slots outnumber the words, so a search meets an empty one. `keys` and `firsts`
    count from 1, and have room for every word to be distinct.
    """
    bits = 4
    while 1 << bits < len(starts) + len(starts) // 4:
        bits += 1
    # A slot holds a word's number plus one, so that zero means empty.
    slots = np.zeros(1 << bits, np.uint32)
    keys = np.empty(len(starts) + 1, np.uint64)
    firsts = np.empty(len(starts) + 1, np.int32)
    numbers = np.empty(len(starts), np.int32)
    distinct = _number_into(data, starts, ends, bits, slots, keys, firsts, numbers)
    return numbers, firsts[1 : distinct + 1]


@bare_kernel
def _number_into(
    data: Bytes,
    starts: Int32s,
    ends: Int32s,
    bits: int,
    slots: Any,
    keys: Any,
    firsts: Int32s,
    numbers: Int32s,
) -> int:
    """Bounds: as `number_words` makes the arrays."""
    mask = np.uint64((1 << bits) - 1)
    distinct = 0
    for word in range(len(starts)):
        start, end = starts[word], ends[word]
        key = _key(data, start, end)
        slot = (key ^ key >> np.uint64(32)) * _MIX >> np.uint64(64 - bits)
        while True:
            held = slots[slot]
            if held == 0:
                distinct += 1
                held = slots[slot] = np.uint32(distinct)
                keys[held], firsts[held] = key, word
                break
            if keys[held] == key:
                first = firsts[held]
                if end - start < 8 or _same_long_word(data, start, end, starts[first], ends[first]):
                    break
            slot = slot + np.uint64(1) & mask
        numbers[word] = held - 1
    return distinct


@kernel
def gather(data: Bytes, starts: Int32s, ends: Int32s) -> tuple[Bytes, Int32s]:
    """Copy spans into one padded buffer, and give their bounds in it.

    Bounds: the buffer's size is summed first. Spans do not overlap, so it fits 32 bits as `data`'s.
    """
    bounds = np.zeros(len(starts) + 1, np.int32)
    for word in range(len(starts)):
        bounds[word + 1] = bounds[word] + ends[word] - starts[word]
    copied = np.zeros(bounds[-1] + PADDING, np.uint8)
    for word in range(len(starts)):
        for offset in range(ends[word] - starts[word]):
            copied[bounds[word] + offset] = data[starts[word] + offset]
    return copied, bounds


@kernel
def in_code_points(data: Bytes, starts: Int32s) -> Int32s:
    """Turn rising byte positions into code points from the start of their documents.

    Bounds: one value is written for each start.
    """
    points = np.empty(len(starts), np.int32)
    position = point = 0
    for word in range(len(starts)):
        while position < starts[word]:
            byte = data[np.uint64(position)]
            point = 0 if byte == _DOCUMENT_END else point + int(byte & 0xC0 != 0x80)
            position += 1
        points[word] = point
    return points
