"""The edits between a text and what became of it, in time little more than linear in its length."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

# The exact distance takes time in the product of the lengths, so longer texts are taken in parts.
LONGEST_EXACT = 8192
_ANCHOR = 24
# Where anchors are looked for, in 64ths of the text, from its middle outward.
_PLACES = sorted(range(8, 57), key=lambda place: abs(place - 32))
# What was done, and where it starts and ends in the old text and in the new.
Edit = tuple[str, int, int, int, int]


def edit_distance(old: str, new: str) -> int:
    """Levenshtein's, in code points. For long texts it may be over, but is never under."""
    return sum(Levenshtein.distance(a, b, score_hint=32) for a, b in _parts(old, new))


def edits(old: str, new: str) -> Iterator[Edit]:
    i = j = 0
    for before, after in _parts(old, new):
        for tag, a, b, c, d in Levenshtein.opcodes(before, after, score_hint=32).as_list():
            yield tag, i + a, i + b, j + c, j + d
        i, j = i + len(before), j + len(after)


def _parts(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Pairs of stretches that answer to each other, and are short or equal."""
    if len(old) * len(new) <= LONGEST_EXACT**2:
        yield old, new
    elif same := Prefix.similarity(old, new):
        yield old[:same], new[:same]
        yield from _parts(old[same:], new[same:])
    elif same := Postfix.similarity(old, new):
        yield from _parts(old[:-same], new[:-same])
        yield old[-same:], new[-same:]
    else:
        i, j = _meeting(old, new)
        yield from _parts(old[:i], new[:j])
        yield from _parts(old[i:], new[j:])


def _meeting(old: str, new: str) -> tuple[int, int]:
    """Where a run of letters starts that each text has just once, or else their middles."""
    (ours, our_places), (theirs, their_places) = _letters(old), _letters(new)
    for place in _PLACES:
        i = len(ours) * place // 64
        anchor = ours[i : i + _ANCHOR]
        if (
            i
            and (j := theirs.find(anchor)) >= 0
            and theirs.count(anchor) == ours.count(anchor) == 1
        ):
            return int(our_places[i]), int(their_places[j])
    return len(old) // 2, len(new) // 2


def _letters(text: str) -> tuple[bytes, NDArray[np.intp]]:
    """A byte for each letter or digit, and where it is. Tokenizers often change case and spaces."""
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<U1")
    places = np.flatnonzero(np.strings.isalnum(characters))
    return (characters[places].view("<u4") | 0x20).astype(np.uint8).tobytes(), places
