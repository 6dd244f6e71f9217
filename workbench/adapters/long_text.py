"""Splitting one very long text a window at a time, as libraries take 100 bytes for each of its own.

A window's two ends may split otherwise than they do within the whole text. So windows overlap,
and are joined only where both give the very same pieces, well away from the ends of either.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np

from workbench.errors import CorpusError
from workbench.tokens import Splits

# In characters.
WINDOW = 1 << 19
OVERLAP = 1 << 12
WIDEST_WINDOW = 1 << 23
_WORD_END = re.compile(r"\S \S")
_VARIED = 16


def split_in_windows(text: str, split: Callable[[str], Splits]) -> Iterator[Splits]:
    """The text's pieces in order, with spans in the whole text."""

    def window(start: int, end: int) -> Splits:
        own = split(text[start:end])
        return Splits(own.ids, own.offsets, own.starts + start, own.ends + start, own.kinds)

    start, end, given = 0, WINDOW, 0
    current = window(start, end)
    while end < len(text):
        # Beginning where a piece begins keeps both windows in step along a run, such as of digits.
        next_start = int(current.starts[current.starts >= end - OVERLAP].min(initial=end))
        following = window(next_start, next_start + WINDOW)
        low, high = end - 3 * OVERLAP // 4, end - OVERLAP // 4
        ours, theirs = (slice(*w.starts.searchsorted([low, high])) for w in (current, following))
        if _can_join(_part(current, ours), _part(following, theirs), text[low:high]):
            yield _part(current, slice(given, ours.start))
            current, given = following, theirs.start
            start, end = next_start, next_start + WINDOW
        elif end - start < WIDEST_WINDOW:
            end += end - start
            current = window(start, end)
        else:
            raise CorpusError(
                f"A text runs on for over {WIDEST_WINDOW:,} characters with no word end, which "
                "would take this tokenizer too much memory.",
                "Cut it into shorter documents.",
            )
    yield _part(current, slice(given, None))


def _can_join(first: Splits, second: Splits, text: str) -> bool:
    """In a run of one pattern, pieces may agree by chance, yet depend on its whole length."""
    same = all(
        np.array_equal(getattr(first, column), getattr(second, column))
        for column in ("ids", "starts", "ends")
    )
    varied = len(set(first.ids.tolist())) >= _VARIED
    return same and len(first.ids) > 0 and (varied or bool(_WORD_END.search(text)))


def _part(splits: Splits, cut: slice) -> Splits:
    ids = splits.ids[cut]
    offsets = np.array([0, len(ids)], np.int64)
    return Splits(ids, offsets, splits.starts[cut], splits.ends[cut], splits.kinds[cut])
