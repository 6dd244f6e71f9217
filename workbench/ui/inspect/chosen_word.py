"""Keeping hold of the chosen word while the text round it is edited."""

from bisect import bisect_right
from itertools import accumulate

import regex

_WORD = regex.compile(r"(?s)[\p{L}\p{M}\p{N}]+|.")
_LONGEST_NAME = 30


def followed(span: tuple[int, int], old: str, new: str) -> tuple[int, int] | None:
    """Where a span of the old text is in the new one. None if its word has gone."""
    if old == new:
        return span
    from rapidfuzz.distance import Levenshtein

    place = _place(span, old)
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


def word_at(span: tuple[int, int], text: str) -> str:
    """Its start, if it is long."""
    place = _place(span, text)
    return next(
        (word[0][:_LONGEST_NAME] for word in _WORD.finditer(text) if word.end() > place), ""
    )


def found_again(span: tuple[int, int], word: str, text: str) -> tuple[int, int] | None:
    """For a span that was kept without its text, which may have been typed over since."""
    if 0 <= span[0] <= span[1] <= len(text) and word_at(span, text) == word:
        return span
    alike = (each for each in _WORD.finditer(text) if word in each[0])
    best = min(alike, key=lambda each: (each[0] != word, abs(each.start() - span[0])), default=None)
    return None if best is None else (best.start(), best.start() + 1)


def _place(span: tuple[int, int], text: str) -> int:
    # A piece may begin with the space before its word, or be only the mark after it.
    start, end = span
    return end - len(text[start:end].lstrip() or text[start:end]) if start < end else start - 1
