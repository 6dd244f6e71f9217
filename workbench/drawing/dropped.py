"""Which characters of a text decoding does not give back.

Spans cannot tell: a space in no piece may be put back, and a joiner within a piece may be gone.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from workbench.drawing.layout import page_spans
from workbench.drawing.split import Decode, Split
from workbench.tokens import Piece

# Pieces decoded to each side of a page, so that its edges come out as they do in the whole text.
_CONTEXT = 8
_UNKNOWN = "\ufffc"
# What a normalizer takes out from within a word. Any other character there is only respelled.
_REMOVABLE = regex.compile(r"[\p{C}\p{M}\ufffd]")


def dropped_in(split: Split, span: tuple[int, int] | None = None) -> frozenset[int]:
    """Their places in the span. A change of case or form is no drop, nor is an unknown token."""
    if split.decode is None:
        return frozenset()
    start, end = span or (0, len(split.text))
    return frozenset(
        place
        for low, high in page_spans(split.text[start:end])
        for place in _near(split, split.decode, start + low, start + high)
        if low <= place - start < high
    )


def _near(split: Split, decode: Decode, start: int, end: int) -> Iterator[int]:
    first = max(bisect_right(split, start, key=lambda piece: piece.end) - _CONTEXT, 0)
    last = bisect_left(split, end, key=lambda piece: piece.start) + _CONTEXT
    pieces = split[first:last]
    low = split[first].start if first else 0
    high = split[last - 1].end if last < len(split) else len(split.text)
    decoded = decode([piece.id for piece in pieces])
    if decoded == split.text[low:high]:
        return
    chars = dict(enumerate(split.text[low:high], low))
    unknown = [piece for piece in pieces if piece.id == split.unknown]
    if unknown and (spelling := decode([unknown[0].id]).strip()):
        decoded = decoded.replace(spelling, _UNKNOWN)
    chars |= dict.fromkeys(_places(unknown), "") | {piece.start: _UNKNOWN for piece in unknown}
    # The views have signs of their own for these, and for the white space that a mask swallows.
    signed = _places([*unknown, *(piece for piece in pieces if piece.kind == "special")])
    covered = _places(pieces)
    for place in _missing(chars, decoded) - signed:
        if place not in covered or chars[place].isspace() or _REMOVABLE.match(chars[place]):
            yield place


def _places(pieces: Sequence[Piece]) -> set[int]:
    return {place for piece in pieces for place in range(piece.start, piece.end)}


def _missing(chars: dict[int, str], decoded: str) -> set[int]:
    """White space is matched last, since a decoder moves it about."""
    from rapidfuzz.distance import Indel

    (ours, our_places), (theirs, their_places) = _inked(chars), _inked(dict(enumerate(decoded)))
    anchors = [
        (our_places[block.a + step], their_places[block.b + step])
        for block in Indel.opcodes(ours, theirs).as_matching_blocks()
        for step in range(block.size)
    ]
    missing = set()
    edges = (min(chars, default=0) - 1, -1), (max(chars, default=-1) + 1, len(decoded))
    for (low, their_low), (high, their_high) in pairwise([edges[0], *anchors, edges[1]]):
        if high - low > 1:
            back = Counter(filter(str.isspace, decoded[their_low + 1 : their_high]))
            for place in range(low + 1, high):
                back[chars[place]] -= 1
                if back[chars[place]] < 0:
                    missing.add(place)
    return missing


def _inked(chars: dict[int, str]) -> tuple[str, list[int]]:
    """All but white space, decomposed and without case, and the place that each part came from."""
    plain = {
        char: "".join(unicodedata.normalize("NFKD", char.casefold()).casefold().split())
        for char in set(chars.values())
    }
    places = [place for place, char in chars.items() for _ in plain[char]]
    return "".join(map(plain.__getitem__, chars.values())), places
