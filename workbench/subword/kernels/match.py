"""Writing distinct words in symbols for matching, and laying out the result."""

import numpy as np

from workbench.subword.kernels.compiler import Bytes, Flags, Int32s, Int64s, kernel

_BACKSLASH, _UNDERSCORE, _U, _SEMICOLON, _ZERO = map(ord, "\\_u;0")


@kernel
def _written_length(point: int, alphabet: Flags) -> int:
    if alphabet[point]:
        return 2 if point in (_BACKSLASH, _UNDERSCORE) else 1
    length = 3
    while point >= 10:
        point //= 10
        length += 1
    return length


@kernel
def escape_words(
    points: Int32s, data: Bytes, bounds: Int32s, alphabet: Flags
) -> tuple[Int32s, Int32s, Int32s]:
    """Escape words, given both as code points and as the UTF-8 that `bounds` cuts.

    Returns the escaped code points, their bounds, and for each the index of the character in its
    word that it is written for. The end mark has the index after the last.

    Bounds: the size is summed first, by the same rule. A byte gives six symbols at most, with its
    end mark, so the callers' limit on bytes keeps positions within 32 bits.
    """
    size = len(bounds) - 1
    for point in points:
        size += _written_length(point, alphabet)
    symbols = np.empty(size, np.int32)
    sources = np.empty(size, np.int32)
    escaped_bounds = np.zeros(len(bounds), np.int32)
    read = at = 0
    for word in range(len(bounds) - 1):
        characters = 0
        for position in range(bounds[word], bounds[word + 1]):
            characters += int(data[position] & 0xC0 != 0x80)
        for index in range(characters):
            point = points[read + index]
            length = _written_length(point, alphabet)
            for offset in range(length):
                sources[at + offset] = index
            symbols[at] = point if length == 1 else _BACKSLASH
            if length == 2:
                symbols[at + 1] = _U if point == _UNDERSCORE else _BACKSLASH
            elif length > 2:
                for offset in range(length - 2, 0, -1):
                    symbols[at + offset] = _ZERO + point % 10
                    point //= 10
                symbols[at + length - 1] = _SEMICOLON
            at += length
        symbols[at], sources[at] = _UNDERSCORE, characters
        at += 1
        read += characters
        escaped_bounds[word + 1] = at
    return symbols, escaped_bounds, sources


@kernel
def write_with_bytes(
    points: Int32s, data: Bytes, bounds: Int32s, alphabet: Flags, underscore: int, first_byte: int
) -> tuple[Int32s, Int32s, Int32s]:
    """As `escape_words`, but a character is one symbol, or else one for each of its bytes.

    Bounds: a character gives a symbol for each of its bytes at most, and a word one more.
    """
    size = bounds[-1] + len(bounds) - 1
    symbols = np.empty(size, np.int32)
    sources = np.empty(size, np.int32)
    written_bounds = np.zeros(len(bounds), np.int32)
    read = at = 0
    known = False
    for word in range(len(bounds) - 1):
        index = -1
        for position in range(bounds[word], bounds[word + 1]):
            if data[position] & 0xC0 != 0x80:
                point = points[read]
                read += 1
                index += 1
                known = alphabet[point]
                if known:
                    symbols[at], sources[at] = underscore if point == _UNDERSCORE else point, index
                    at += 1
            if not known:
                symbols[at], sources[at] = first_byte + data[position], index
                at += 1
        symbols[at], sources[at] = _UNDERSCORE, index + 1
        at += 1
        written_bounds[word + 1] = at
    return symbols[:at], written_bounds, sources[:at]


@kernel
def piece_spans(
    sources: Int32s, bounds: Int32s, piece_ends: Int32s, piece_bounds: Int32s
) -> tuple[Int32s, Int32s, Int32s]:
    """Each piece's span in its word, and 1 if it has part of a character or of a numeric escape.

    Bounds: one value of each kind is written for each piece.
    """
    starts = np.empty(len(piece_ends), np.int32)
    ends = np.empty(len(piece_ends), np.int32)
    escapes = np.zeros(len(piece_ends), np.int32)
    for word in range(len(bounds) - 1):
        low, high = bounds[word], bounds[word + 1]
        start = low
        for piece in range(piece_bounds[word], piece_bounds[word + 1]):
            end = piece_ends[piece]
            starts[piece] = sources[start]
            ends[piece] = min(sources[end - 1] + 1, sources[high - 1])
            if start > low and sources[start - 1] == sources[start]:
                escapes[piece] = 1
            if end < high and sources[end - 1] == sources[end]:
                escapes[piece] = 1
            for position in range(start, end - 2):
                if sources[position] == sources[position + 2]:
                    escapes[piece] = 1
            start = end
    return starts, ends, escapes


@kernel
def spread(values: Int32s, bounds: Int32s, numbers: Int32s, rows: Int64s) -> tuple[Int32s, Int64s]:
    """Write out the values of distinct words for each of their uses, and give the rows' offsets.

    Bounds: the size is summed first over all `numbers`, of which the rising `rows` cover no more.
    """
    size = 0
    for number in numbers:
        size += bounds[np.uint32(number) + np.uint32(1)] - bounds[np.uint32(number)]
    spread_out = np.empty(size, np.int32)
    offsets = np.zeros(len(rows), np.int64)
    at = np.uint64(0)
    for row in range(len(rows) - 1):
        for word in range(rows[row], rows[row + 1]):
            number = np.uint32(numbers[np.uint64(word)])
            piece, end = bounds[number], bounds[number + np.uint32(1)]
            while piece < end:
                spread_out[at] = values[np.uint32(piece)]
                at += np.uint64(1)
                piece += 1
        offsets[row + 1] = at
    return spread_out, offsets
