"""Encoding many texts on the compiled path: match each distinct word once, then spread."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from workbench.subword.building.counting import (
    Words,
    alphabet_table,
    code_points,
    find_words,
    scan_block,
)
from workbench.subword.encoding.matching import Matcher
from workbench.subword.encoding.word_cache import WordCache
from workbench.subword.kernels import double_array, match, scan
from workbench.subword.kernels.compiler import Int32s
from workbench.subword.schemes.scheme import WORD_END
from workbench.subword.threads import map_in_threads, thread_count
from workbench.text.blocks import Block
from workbench.tokens import KINDS, Ragged, Splits, offsets_of


class BatchEncoder:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._scheme = matcher, matcher.scheme
        # A thread takes one for the length of a block, so none needs a lock.
        self._caches: deque[WordCache] = deque(maxlen=thread_count())
        self._alphabet = alphabet_table(self._scheme.alphabet_for(matcher.alphabet))
        symbols = code_points("".join(matcher.ids))
        bounds = offsets_of(np.fromiter(map(len, matcher.ids), np.int64)).astype(np.int32)
        ids = np.fromiter(matcher.ids.values(), np.int32, len(matcher.ids))
        self._trie = double_array.index_entries(symbols, bounds, ids)
        self._solitary = np.zeros(ids.max(initial=0) + 1, np.bool_)
        self._solitary[[matcher.ids[s] for s in self._scheme.solitary if s in matcher.ids]] = True

    def encode(self, blocks: Iterable[Block]) -> Ragged:
        work = self._encode_across_words if self._matcher.spans_words else self._encode_block
        return Ragged.join(list(map_in_threads(work, blocks)))

    def split(self, blocks: Iterable[Block]) -> Splits:
        return Splits.join_splits(list(map_in_threads(self._split_block, blocks)))

    def pieces_of(self, words: Words) -> tuple[Int32s, Int32s]:
        """The ids of words that are matched one by one, and each word's bounds among them."""
        (ids,), bounds = self._match(words, with_spans=False)
        return ids, bounds

    def _encode_block(self, block: Block) -> Ragged:
        try:
            cache = self._caches.pop()
        except IndexError:
            cache = WordCache()
        # If a word is refused, the cache is left half filled, and so is not put back.
        rows = cache.encode(*find_words(block, self._scheme.words), self.pieces_of)
        if not cache.is_full:
            self._caches.append(cache)
        return rows

    def _encode_across_words(self, block: Block) -> Ragged:
        scanned = scan_block(block, self._scheme.words)
        symbols, bounds, _ = scanned.distinct.written(self._scheme, self._alphabet)
        found = double_array.match_rows(symbols, bounds, scanned.numbers, scanned.rows, self._trie)
        return Ragged(*found) if found else self._split_across_words(block)

    def _split_block(self, block: Block) -> Splits:
        if self._matcher.spans_words:
            return self._split_across_words(block)
        scanned = scan_block(block, self._scheme.words)
        columns, bounds = self._match(scanned.distinct, with_spans=True)
        (ids, offsets), (starts, _), (ends, _), (kinds, _) = (
            match.spread(column, bounds, scanned.numbers, scanned.rows) for column in columns
        )
        word_starts = scan.in_code_points(scanned.data, scanned.starts)
        shifts = np.repeat(word_starts, np.diff(bounds)[scanned.numbers])
        return Splits(ids, offsets, starts + shifts, ends + shifts, kinds.astype(np.uint8))

    def _split_across_words(self, block: Block) -> Splits:
        """Match each document's escaped words run together, as if they were one."""
        scanned = scan_block(block, self._scheme.words)
        symbols, bounds, sources = scanned.distinct.written(self._scheme, self._alphabet)
        # Odd for a character and even for an end mark, which shares its place with what follows.
        sources = 2 * sources + (symbols != ord(WORD_END))
        sources, _ = match.spread(sources, bounds, scanned.numbers, scanned.rows)
        symbols, rows = match.spread(symbols, bounds, scanned.numbers, scanned.rows)
        word_starts = scan.in_code_points(scanned.data, scanned.starts)
        sources += np.repeat(2 * word_starts, np.diff(bounds)[scanned.numbers])
        bounds = rows.astype(np.int32)
        ids, ends, offsets = double_array.match_words(symbols, bounds, self._trie)
        if np.count_nonzero(np.diff(offsets)) < np.count_nonzero(np.diff(bounds)):
            matched = [
                self._matcher.match(text, self._scheme.words.spans(text)) for text in block.texts
            ]
            return Splits.from_pieces([each.pieces for each in matched])
        firsts, _, escapes = match.piece_spans(sources, bounds, ends, offsets)
        spans = firsts // 2, (sources[ends - 1] + 1) // 2
        return Splits(
            ids, offsets.astype(np.int64), *spans, self._kinds(ids, escapes).astype(np.uint8)
        )

    def _match(self, words: Words, *, with_spans: bool) -> tuple[list[Int32s], Int32s]:
        """The pieces' ids (then starts, ends and kinds), and each word's bounds among them."""
        symbols, escaped_bounds, sources = words.written(self._scheme, self._alphabet)
        ids, ends, bounds = double_array.match_words(symbols, escaped_bounds, self._trie)
        columns = [ids]
        if with_spans:
            *spans, escapes = match.piece_spans(sources, escaped_bounds, ends, bounds)
            columns += [*spans, self._kinds(ids, escapes)]
        lengths = np.diff(bounds)
        return (columns, bounds) if lengths.all() else self._mend_stuck(words, columns, bounds)

    def _kinds(self, ids: Int32s, escapes: Int32s) -> Int32s:
        """A fallback of one symbol does not show in the spans, so it is told by its id."""
        return (escapes | self._solitary[ids]) * np.int32(KINDS.index(self._scheme.fallback_kind))

    def _mend_stuck(
        self, words: Words, columns: list[Int32s], bounds: Int32s
    ) -> tuple[list[Int32s], Int32s]:
        """Fill in the words that the kernel gave up on. Only hand-made files have any."""
        lengths = np.diff(bounds)
        stuck = np.flatnonzero(lengths == 0)
        rows = [self._matcher.match(words[word]).pieces for word in stuck.tolist()]
        lengths[stuck] = [len(row) for row in rows]
        places = np.repeat(bounds[stuck], lengths[stuck])
        found = [(p.id, p.start, p.end, KINDS.index(p.kind)) for row in rows for p in row]
        columns = [
            np.insert(column, places, values)
            for column, values in zip(columns, zip(*found, strict=True), strict=False)
        ]
        return columns, offsets_of(lengths).astype(np.int32)
