"""The documents to which two tokenizers give other ids, and where each first differs."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from workbench.catalog.trial_texts import trial_texts
from workbench.errors import VocabularyError
from workbench.text.blocks import blocks_of
from workbench.tokens import Encoder, Splits

COLUMNS = ["document", "text", "token", "excerpt", "old", "new", "old_ids", "new_ids"]
_SHOWN_TOKENS = 6
_CHARACTERS_BEFORE, _CHARACTERS_AFTER = 15, 25
# Where pre-tokenizers part ways: digits after spaces, contractions, indents and line ends.
_PROBES = (
    "x =  10",
    "It's 1,234,567.89, and I'LL say they've paid.",
    "def f(a_b):\r\n\tif a_b:\n        return {'k': [1, 2]}  # done\n\n\n",
    "camelCaseName HTTPServer https://example.org/a?b=1",
)


def probes_for(old: Encoder, new: Encoder) -> list[str]:
    """Fixed texts in many scripts, then texts made from each one's entries and special tokens."""
    trials = [*trial_texts(old, None).values(), *trial_texts(new, None).values()]
    return list(dict.fromkeys(chain(_PROBES, *trials)))


def changed_documents(old: Encoder, new: Encoder, texts: Sequence[str]) -> pd.DataFrame:
    before, after = old.token_strings, new.token_strings
    rows: list[tuple[Any, ...]] = []
    first = 0
    for block in blocks_of(texts):
        splits = zip(block.texts, _split(old, block.texts), _split(new, block.texts), strict=True)
        for number, (text, one, other) in enumerate(splits, first):
            if one is None and other is None:
                continue
            (ours, starts), (theirs, _) = one or ([], []), other or ([], [])
            if one and other and ours == theirs:
                continue
            at, old_ids, new_ids = _first_difference(ours, theirs)
            place = starts[min(at, len(starts) - 1)] if starts else 0
            prepared = old.prepare(text)
            excerpt = prepared[max(place - _CHARACTERS_BEFORE, 0) : place + _CHARACTERS_AFTER]
            entries = [before[i] for i in old_ids], [after[i] for i in new_ids]
            rows.append((number, text, at, excerpt, *entries, old_ids, new_ids))
        first += len(block.texts)
    return pd.DataFrame(rows, columns=COLUMNS)


def _split(encoder: Encoder, texts: Sequence[str]) -> list[tuple[list[int], list[int]] | None]:
    """Each text's ids and their starts. None if a vocabulary with no unknown token refuses it."""
    try:
        splits: Splits = encoder.split_batch(texts)
    except VocabularyError:
        if len(texts) == 1:
            return [None]
        return [_split(encoder, [text])[0] for text in texts]
    starts = np.split(splits.starts, splits.offsets[1:-1])
    return [(ids.tolist(), row.tolist()) for ids, row in zip(splits, starts, strict=True)]


def _first_difference(old: list[int], new: list[int]) -> tuple[int, list[int], list[int]]:
    """Its place, and each side's ids from there until they agree to the end, or a few."""
    shorter = min(len(old), len(new))
    at = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    same = next((i for i in range(shorter - at) if old[-1 - i] != new[-1 - i]), shorter - at)
    ours, theirs = (ids[at : min(len(ids) - same, at + _SHOWN_TOKENS)] for ids in (old, new))
    return at, ours, theirs
