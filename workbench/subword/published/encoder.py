"""Encoding a block by a Pipeline: cut it, run the model on the new pre-tokens, and write out."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.subword.kernels import entries, memo, pre_tokens, scan
from workbench.subword.kernels.compiler import Bytes, Int32s, Int64s
from workbench.subword.published.pipeline import LONGEST_FORM, BytePairs, Pipeline, WordPieces
from workbench.text.blocks import Block
from workbench.tokens import offsets_of

_CODE_POINTS = 0x110000
# A memo of this size takes 60 MB at most, and about a third of that on real text.
MEMO_WORDS = 1 << 19
MEMO_BYTES = 1 << 22
_MEMOS_KEPT = 2


class Encoded(NamedTuple):
    ids: Int32s
    offsets: Int64s
    # These two are empty unless they were asked for.
    starts: Int32s
    ends: Int32s
    # The rows that were left empty, for the tokenizer's own library to encode.
    declined: Int64s


class _Memo:
    """Pre-tokens with their pieces. One thread has it at a time, and a full one is dropped."""

    def __init__(self, words: int, size: int) -> None:
        words, size = max(words, MEMO_WORDS), max(size, MEMO_BYTES)
        self.held = 0
        self.slots = np.zeros(1 << (words * 3 // 2 + 1).bit_length(), np.int32)
        self.text, self.bounds = np.empty(size, np.uint8), np.zeros(words + 1, np.int32)
        self.pieces, self.piece_bounds = (
            np.empty((size, 3), np.int32),
            np.zeros(words + 1, np.int32),
        )

    def has_room(self, words: int, size: int) -> bool:
        used = int(self.bounds[self.held])
        return self.held + words < len(self.bounds) and used + size <= len(self.text)


class PipelineEncoder:
    def __init__(self, pipeline: Pipeline) -> None:
        self._rule = pipeline.rule, pipeline.most_digits
        self._describe, model, added = pipeline.describe, pipeline.model, pipeline.added_tokens
        self._classes = np.zeros(_CODE_POINTS, np.uint8)
        self._forms = np.zeros((_CODE_POINTS, LONGEST_FORM), np.int32)
        self._learning = threading.Lock()
        self._learn(np.arange(128, dtype=np.int32))
        self._memos: list[_Memo] = []
        self._openers = np.zeros(256, np.bool_)
        self._openers[[token[0] for token in added]] = True
        self._added = self._whole = _byte_trie(added)
        self._run_model: Callable[..., None]
        if isinstance(model, BytePairs):
            self._whole = _byte_trie(model.whole_words | added)
            self._run_model, self._model = entries.merge_pairs, _merge_tables(model)
        else:
            self._run_model = entries.match_word_pieces
            self._model = (self._forms, *_word_piece_tables(model))

    def encode(self, block: Block, *, with_spans: bool) -> Encoded:
        size = len(block.packed)
        data = np.frombuffer(block.packed + bytes(scan.PADDING), np.uint8)
        kinds, unknown = pre_tokens.classify(data, size, self._classes)
        if len(unknown):
            self._learn(np.unique(unknown))
            kinds, _ = pre_tokens.classify(data, size, self._classes)
        if self._openers.any():
            pre_tokens.mark_added_tokens(data, size, kinds, self._openers, *self._added)
        starts, ends, rows, declined = pre_tokens.cut(
            data, size, kinds, len(block.texts), *self._rule
        )
        numbers, firsts = scan.number_words(data, starts, ends)
        known, places = self._memo_with(data, starts[firsts], ends[firsts])
        bounds = known.piece_bounds[places], known.piece_bounds[places + 1]
        written = memo.write_out(data, (starts, numbers, rows), *bounds, known.pieces, with_spans)
        self._memos.append(known)
        return Encoded(*written, np.flatnonzero(declined))

    def release_memory(self) -> None:
        """Each thread had a memo. A few are kept, for the next batch."""
        del self._memos[_MEMOS_KEPT:]

    def _memo_with(self, data: Bytes, starts: Int32s, ends: Int32s) -> tuple[_Memo, Int32s]:
        """A memo for this thread alone that has these words, and their numbers in it."""
        needed = len(starts), int((ends - starts).sum())
        try:
            known = self._memos.pop()
        except IndexError:
            known = _Memo(*needed)
        if not known.has_room(*needed):
            known = _Memo(*needed)
        first, words = known.held, (known.text, known.bounds)
        places, known.held = memo.remember(data, starts, ends, known.slots, *words, first)
        arrays = (*words, known.pieces, known.piece_bounds)
        self._run_model(arrays, first, known.held, self._whole, self._model)
        return known, places

    def _learn(self, points: Int32s) -> None:
        """Characters are described when first met. Kernels go by the class, so that is set last."""
        with self._learning:
            points = points[self._classes[points] == 0]
            described = self._describe("".join(map(chr, points.tolist())))
            forms = "".join(form.ljust(LONGEST_FORM, "\0") for _, form in described)
            self._forms[points] = _points(forms).reshape(-1, LONGEST_FORM)
            self._classes[points] = [kind for kind, _ in described]


def _points(text: str) -> Int32s:
    return np.frombuffer(text.encode("utf-32-le"), "<i4").astype(np.int32)


def _table(keys: int) -> tuple[Int64s, Int32s]:
    slots = 2 << keys.bit_length()
    return np.zeros(slots, np.int64), np.full(slots, -1, np.int32)


def _trie(
    symbols: Int32s, tokens: Sequence[str | bytes], ids: Sequence[int]
) -> tuple[Int64s, Int32s, Int64s]:
    table = _table(len(symbols) * 2 // 3 + 1)
    bounds = offsets_of([len(token) for token in tokens])
    return *table, entries.build_trie(symbols, bounds, np.array(ids, np.int32), *table)


def _byte_trie(ids: dict[bytes, int]) -> tuple[Int64s, Int32s]:
    symbols = np.frombuffer(b"".join(ids), np.uint8).astype(np.int32)
    return _trie(symbols, list(ids), list(ids.values()))[:2]


def _merge_tables(model: BytePairs) -> tuple[Any, ...]:
    table = _table(len(model.merges))
    entries.rank_merges(model.merges, *table)
    return np.array(model.byte_ids, np.int32), model.merges, *table


def _word_piece_tables(model: WordPieces) -> tuple[Any, ...]:
    # The prefix goes in first, as no entry, for its node: a word's later pieces are found below it.
    tokens = [model.prefix, *model.ids]
    edges, ids, nodes = _trie(_points("".join(tokens)), tokens, [-1, *model.ids.values()])
    return edges, ids, int(nodes[0]), model.unknown, model.longest_word
