"""Remembering pre-tokens from block to block, and writing out their pieces for each use."""

import numpy as np

from workbench.subword.kernels.compiler import Bytes, Int32s, Int64s, kernel

_MIX = np.uint64(0x9E3779B97F4A7C15)
_DOCUMENT_END = 0xFF


@kernel
def remember(
    data: Bytes, starts: Int32s, ends: Int32s, slots: Int32s, text: Bytes, bounds: Int32s, held: int
) -> tuple[Int32s, int]:
    """Each word's number in a memo that holds `held`, to which new ones are added, and its size.

    Bounds: the caller leaves room in `text` and `bounds` for every word to be new. The slots are
    a power of two, and outnumber `bounds`.
    """
    numbers = np.empty(len(starts), np.int32)
    mask = len(slots) - 1
    # Hashing all first lets the processor wait for several slots at once.
    for word in range(len(starts)):
        mixed = np.uint64(0)
        for position in range(starts[word], ends[word]):
            mixed = (mixed + data[np.uint64(position)] + np.uint64(1)) * _MIX
        numbers[word] = np.int64((mixed ^ mixed >> np.uint64(32)) * _MIX >> np.uint64(33)) & mask
    for word in range(len(starts)):
        start, size, slot = starts[word], ends[word] - starts[word], np.int64(numbers[word])
        # A slot holds a word's number plus one, so that zero means empty.
        while slots[slot]:
            other, same = bounds[slots[slot] - 1], 0
            if bounds[slots[slot]] - other == size:
                while same < size and text[np.uint64(other + same)] == data[start + same]:
                    same += 1
                if same == size:
                    break
            slot = slot + 1 & mask
        if slots[slot] == 0:
            for offset in range(size):
                text[bounds[held] + offset] = data[start + offset]
            bounds[held + 1] = bounds[held] + size
            held += 1
            slots[slot] = held
        numbers[word] = slots[slot] - 1
    return numbers, held


@kernel
def write_out(
    data: Bytes,
    uses: tuple[Int32s, Int32s, Int64s],
    lows: Int32s,
    highs: Int32s,
    pieces: Int32s,
    with_spans: bool,
) -> tuple[Int32s, Int64s, Int32s, Int32s]:
    """The ids, the rows' offsets, and if wanted the spans in code points.

    `uses` has each word's start and number, and each row's first word. A number's pieces run from
    its low to its high. Bounds: the size is summed first, over the same words.
    """
    word_starts, numbers, rows = uses
    size = 0
    for number in numbers:
        size += highs[np.uint32(number)] - lows[np.uint32(number)]
    ids, offsets = np.empty(size, np.int32), np.zeros(len(rows), np.int64)
    starts, ends = np.empty(size * with_spans, np.int32), np.empty(size * with_spans, np.int32)
    at = np.uint64(0)
    position = point = 0
    for row in range(len(rows) - 1):
        for word in range(rows[row], rows[row + 1]):
            while with_spans and position < word_starts[np.uint64(word)]:
                byte = data[np.uint64(position)]
                point = 0 if byte == _DOCUMENT_END else point + int(byte & 0xC0 != 0x80)
                position += 1
            number = np.uint32(numbers[np.uint64(word)])
            piece, high = np.uint64(lows[number]), np.uint64(highs[number])
            while piece < high:
                ids[at] = pieces[piece, 0]
                if with_spans:
                    starts[at], ends[at] = point + pieces[piece, 1], point + pieces[piece, 2]
                at += np.uint64(1)
                piece += np.uint64(1)
        offsets[row + 1] = at
    return ids, offsets, starts, ends
