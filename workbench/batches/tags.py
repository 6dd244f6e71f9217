"""One tag a word, aligned to pieces: a word's first piece has its tag, and the rest are ignored."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from workbench.batches.assembly import IGNORED
from workbench.errors import CorpusError
from workbench.tokens import Encoder, Ragged, Splits

_WORD = re.compile(r"\S+")
_NO_PIECE = -1


def tag_ids(words: Sequence[str], tags: Sequence[str], ids: Mapping[str, int]) -> list[int]:
    """A label for each stretch between white space. A listed word may be several, or none."""
    return [
        IGNORED if place else ids.get(tag, IGNORED)
        for word, tag in zip(words, tags, strict=True)
        for place in range(len(word.split()))
    ]


def align_tags(
    encoder: Encoder, texts: Sequence[str], tags: Sequence[Sequence[int]]
) -> tuple[Ragged, NDArray[np.int32], int]:
    """The ids, a label for each of them, and the number of words that left no piece to tag."""
    splits = encoder.split_batch(texts)
    rows, labels, dropped = [], [np.zeros(0, np.int32)], 0
    for row, text in enumerate(texts):
        ids, firsts = splits[row].tolist(), _first_pieces(encoder, text, splits, row)
        if _NO_PIECE in firsts:
            apart = _encode_apart(encoder, text, firsts)
            # Cutting does nothing for a word that the tokenizer drops, and could change other ids.
            if apart[1].count(_NO_PIECE) < firsts.count(_NO_PIECE):
                ids, firsts = apart
        row_labels = np.full(len(ids), IGNORED, np.int32)
        for piece, tag in zip(firsts, tags[row], strict=True):
            if piece != _NO_PIECE:
                row_labels[piece] = tag
        dropped += firsts.count(_NO_PIECE)
        rows.append(ids)
        labels.append(row_labels)
    return Ragged.from_rows(rows), np.concatenate(labels), dropped


def _encode_apart(encoder: Encoder, text: str, firsts: list[int]) -> tuple[list[int], list[int]]:
    """Cut before each word that has no piece of its own, as when `. "` is a single entry."""
    ends = [word.end() for word in _WORD.finditer(text)]
    cuts: set[int] = set()
    while True:
        wanted = {ends[word - 1] for word in range(1, len(ends)) if firsts[word] == _NO_PIECE}
        parts = [text[low:high] for low, high in pairwise([0, *sorted(cuts | wanted), len(text)])]
        splits = encoder.split_batch(parts)
        firsts = [
            piece if piece == _NO_PIECE else piece + int(splits.offsets[row])
            for row, part in enumerate(parts)
            for piece in _first_pieces(encoder, part, splits, row)
        ]
        if wanted <= cuts:
            return splits.ids.tolist(), firsts
        cuts |= wanted


def _first_pieces(encoder: Encoder, text: str, splits: Splits, row: int) -> list[int]:
    """For each word, the first piece whose first visible character is in it."""
    prepared = encoder.prepare(text)
    spans = np.array([word.span() for word in _WORD.finditer(prepared)], np.int64).reshape(-1, 2)
    starts, ends = (array[splits.row_slice(row)] for array in (splits.starts, splits.ends))
    words = np.searchsorted(spans[:, 1], starts, side="right")
    inside = np.flatnonzero(words < len(spans))
    inside = inside[(ends[inside] > spans[words[inside], 0]) & (ends[inside] > starts[inside])]
    firsts = np.full(len(spans), _NO_PIECE)
    found, places = np.unique(words[inside], return_index=True)
    firsts[found] = inside[places]
    if prepared == text:
        return list(firsts.tolist())
    # A step may cut a word in several, or remove it.
    counts = [len(encoder.prepare(word).split()) for word in text.split()]
    if sum(counts) != len(spans):
        raise CorpusError(
            f"The text steps join words in {text[:40]!r}, so its tags have no place.",
            "Use a tokenizer without those steps.",
        )
    return [
        int(firsts[end - count]) if count else _NO_PIECE
        for count, end in zip(counts, accumulate(counts), strict=True)
    ]
