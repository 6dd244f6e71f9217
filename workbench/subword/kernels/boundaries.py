"""Finding the words in packed UTF-8, a window of bytes at a time, with a bit for each byte."""

import numpy as np

from workbench.subword.kernels.bits import WINDOW, bytes_between, count_bits, lowest_bit
from workbench.subword.kernels.compiler import Bytes, Int32s, Int64s, bare_kernel, step

_DOCUMENT_END, _SPACE = 0xFF, 0x20
# A turn ends at the first character from this byte on, which is then whole within the window.
_STRIDE = WINDOW - 8


@step
def _ascii_letters(data: Bytes, at: int) -> int:
    """Every word rule has these, as it has the same white space."""
    letters = bytes_between(data, at, 0x41, 0x5A) | bytes_between(data, at, 0x61, 0x7A)
    return np.int64(letters | bytes_between(data, at, 0x30, 0x39))  # type: ignore[return-value]


@step
def _write_places(mask: int, base: int, places: Int32s, count: int) -> int:
    """Writing eight at a time, wanted or not, avoids a branch that cannot be predicted."""
    after = count + count_bits(mask)
    while count < after:
        for offset in range(8):
            places[np.uint64(count + offset)] = base + lowest_bit(mask)
            mask &= mask - 1
        count += 8
    return after  # type: ignore[no-any-return]


@bare_kernel
def find_words(
    data: Bytes, classes: Bytes, joins: bool, starts: Int32s, ends: Int32s, rows: Int64s
) -> int:
    """Write each word's byte span and each document's first word, and count the words.

    A class is 1 for a letter, 2 for a character that alone joins the letters after it, or else 0.
    `joins` says whether the rule has any of the second kind.

    Bounds: `data` is valid UTF-8 with an end after each document, and then a window of zeros. So a
    character is whole and within `classes`. `starts` and `ends` must be as long as `data`: a word
    takes a byte, and seven values at most are written beyond the last. `rows` must be one longer
    than the number of documents.
    """
    size = len(data) - WINDOW
    at = begun = ended = documents = rows[0] = 0
    # What the byte before the window was.
    was_letter, was_end, was_lone, was_implied = 0, 1, 0, 0
    while at < size:
        inner = bytes_between(data, at, 0x80, 0xBF)
        length = min(_STRIDE + lowest_bit(~inner >> _STRIDE), size - at)
        own = (1 << length) - 1
        letters, spaces = _ascii_letters(data, at), bytes_between(data, at, _SPACE, _SPACE)
        document_ends = bytes_between(data, at, _DOCUMENT_END, _DOCUMENT_END)
        joining = bytes_between(data, at, 0, 0x7F) & -np.int64(joins)
        joining &= ~(letters | spaces | bytes_between(data, at, 0x09, 0x0D))
        leads = bytes_between(data, at, 0xC0, 0xF7) & (own << 1 | 1)
        while leads:
            bit = lowest_bit(leads)
            leads &= leads - 1
            byte = np.int64(data[np.uint64(at + bit)])
            point = byte << 6 & 0x7C0 | data[np.uint64(at + bit + 1)] & 0x3F
            if byte >= 0xE0:
                point = point << 6 & 0xFFC0 | data[np.uint64(at + bit + 2)] & 0x3F
                if byte >= 0xF0:
                    point = (point & 0x7FFF) << 6 | data[np.uint64(at + bit + 3)] & 0x3F
            kind = np.int64(classes[np.uint64(point)])
            letters |= (kind & 1) << bit
            joining |= kind >> 1 << bit
        # A carry runs from a character's first byte through its others, and stops at the next.
        letters |= inner & ~((letters << 1) + inner)
        after_letter, after_end = letters << 1 | was_letter, document_ends << 1 | was_end
        runs = (letters ^ after_letter) | document_ends | after_end
        after_lone = ((joining & runs) << 1) + inner & ~inner | was_lone
        cuts = runs & ~(after_lone & letters) & own
        implied = spaces & after_letter & letters >> 1
        after_implied = implied << 1 | was_implied
        firsts = cuts & ~implied & ~document_ends
        document_ends &= own
        while document_ends:
            documents += 1
            rows[documents] = begun + count_bits(firsts & (document_ends ^ document_ends - 1))
            document_ends &= document_ends - 1
        begun = _write_places(firsts, at, starts, begun)
        ended = _write_places(cuts & ~after_implied & ~after_end, at, ends, ended)
        was_letter, was_end = after_letter >> length & 1, after_end >> length & 1
        was_lone, was_implied = after_lone >> length & 1, after_implied >> length & 1
        at += length
    return begun
