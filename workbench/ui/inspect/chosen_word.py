"""Keeping hold of the chosen word while the text round it is edited."""

from bisect import bisect_right
from itertools import accumulate

import regex

_WORD = regex.compile(r"(?s)[\p{L}\p{M}\p{N}]+|.")


def followed(span: tuple[int, int], old: str, new: str) -> tuple[int, int] | None:
    """Where a span of the old text is in the new one. None if its word has gone."""
    if old == new:
        return span
    from rapidfuzz.distance import Levenshtein

    # A piece may begin with the space before its word, or be only the mark after it.
    start, end = span
    place = end - len(old[start:end].lstrip() or old[start:end]) if start < end else start - 1
    if not 0 <= place < len(old):
        return None
    before, after = _WORD.findall(old), _WORD.findall(new)
    starts = [0, *accumulate(map(len, before))]
    index = bisect_right(starts, place) - 1
    edits = Levenshtein.opcodes(before, after, score_hint=16)
    edit = next(edit for edit in edits if edit.src_start <= index < edit.src_end)
    if edit.tag == "delete":
        return None
    moved = edit.dest_start + index - edit.src_start
    was, now, within = before[index], after[moved], place - starts[index]
    if now.endswith(was[within:]):
        within += len(now) - len(was)
    elif was[0] != now[0] and was[-1] != now[-1]:
        return None
    place = sum(map(len, after[:moved])) + min(within, len(now) - 1)
    return place, place + 1
