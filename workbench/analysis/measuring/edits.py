"""The edits between a text and what became of it, in time that grows only with its length."""

from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

# The exact distance takes time in the product of the lengths.
LONGEST_EXACT = 16_384
_WINDOW = 4096
# What was done, and where it starts and ends in the old text and in the new.
Edit = tuple[str, int, int, int, int]


def edit_distance(old: str, new: str) -> int:
    """Levenshtein's, in code points. For long texts it may be a little over, but never under."""
    if min(len(old), len(new)) <= LONGEST_EXACT and max(len(old), len(new)) <= 4 * LONGEST_EXACT:
        return Levenshtein.distance(old, new, score_hint=32)
    return sum(max(b - a, d - c) for tag, a, b, c, d in edits(old, new) if tag != "equal")


def edits(old: str, new: str) -> Iterator[Edit]:
    """Long texts are aligned window by window. The first half of each is trusted."""
    i = j = 0
    while i < len(old) and j < len(new):
        left = len(old) - i, len(new) - j
        # The windows keep the proportions of what is left, so that they end at about one place.
        scale = min(1.0, _WINDOW / max(left))
        widths = [max(1, round(length * scale)) for length in left]
        found = Levenshtein.opcodes(old[i : i + widths[0]], new[j : j + widths[1]], score_hint=32)
        for tag, a, b, c, d in found.as_list():
            yield tag, i + a, i + b, j + c, j + d
            if scale < 1 and b + d >= sum(widths) / 2:
                break
        i, j = i + b, j + d
    if i < len(old) or j < len(new):
        yield "delete" if i < len(old) else "insert", i, len(old), j, len(new)
