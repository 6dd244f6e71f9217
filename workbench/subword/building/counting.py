"""From text to its distinct words and their counts, on which all building depends."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from workbench.errors import CorpusError
from workbench.subword.kernels import boundaries, scan
from workbench.subword.kernels.bits import WINDOW
from workbench.subword.kernels.compiler import Bytes, Flags, Int32s, Int64s
from workbench.subword.schemes.scheme import Scheme
from workbench.subword.schemes.word_rule import CODE_POINTS, WordRule
from workbench.subword.threads import map_in_threads
from workbench.text.blocks import Block
from workbench.tokens import offsets_of

_PADDING = bytes(scan.PADDING)
# Positions are 32-bit, and escaping can make a text several times as long.
_MOST_BYTES = 2**31 // 8
# In bytes of words.
_FEWEST_TO_MERGE = 1 << 23
_MOST_OF_ONE_WORD = 1 << 52


def code_points(text: str) -> Int32s:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def alphabet_table(alphabet: Iterable[str]) -> Flags:
    """Which code points are written with no fallback."""
    table = np.zeros(CODE_POINTS, np.bool_)
    table[code_points("".join(alphabet))] = True
    return table


@dataclass(frozen=True)
class Words:
    """Words in UTF-8, end to end: word `i` is `data[bounds[i]:bounds[i + 1]]`."""

    data: Bytes
    bounds: Int32s

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self.bounds[index] : self.bounds[index + 1]].tobytes().decode()

    @staticmethod
    def of(words: Sequence[str]) -> Words:
        encoded = list(map(str.encode, words))
        data = np.frombuffer(b"".join([*encoded, _PADDING]), np.uint8)
        return Words(data, offsets_of(list(map(len, encoded))).astype(np.int32))

    def only(self, chosen: Int64s) -> Words:
        return Words(*scan.gather(self.data, self.bounds[chosen], self.bounds[chosen + 1]))

    @cached_property
    def points(self) -> Int32s:
        return code_points(self.data[: self.bounds[-1]].tobytes().decode())

    def written(self, scheme: Scheme, alphabet: Flags) -> tuple[Int32s, Int32s, Int32s]:
        return scheme.write_words(self.points, self.data, self.bounds, alphabet)


@dataclass(frozen=True)
class ScannedBlock:
    data: Bytes
    distinct: Words
    # For each word of the text: its first byte, and its index among the distinct words.
    starts: Int32s
    numbers: Int32s
    # For each document, its first word; then the number of words.
    rows: Int64s


@dataclass(frozen=True)
class WordCounts:
    words: Words
    counts: Int64s


def find_words(block: Block, rule: WordRule) -> tuple[Bytes, Int32s, Int32s, Int64s]:
    """The block's bytes, each word's start and end in them, and each document's first word."""
    _check_size(len(block.packed), "One document is", "Cut it into lines or paragraphs.")
    data = np.frombuffer(block.packed + bytes(WINDOW), np.uint8)
    starts, ends = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    rows = np.empty(len(block.texts) + 1, np.int64)
    joins = rule.joins_lone_characters
    count = boundaries.find_words(data, rule.classes, joins, starts, ends, rows)
    return data, starts[:count], ends[:count], rows


def scan_block(block: Block, rule: WordRule) -> ScannedBlock:
    data, starts, ends, rows = find_words(block, rule)
    distinct, numbers, _ = distinct_words(data, starts, ends)
    return ScannedBlock(data, distinct, starts, numbers, rows)


def block_counts(blocks: Iterable[Block], rule: WordRule) -> Iterator[WordCounts]:
    return map_in_threads(partial(_count_block, rule), blocks)


def merging(
    parts: Iterable[WordCounts],
    trim: Callable[[WordCounts], WordCounts] = lambda counted: counted,
    until: Callable[[WordCounts], bool] = lambda _: False,
) -> WordCounts:
    """Add counts up in the order of first appearance, in memory that follows the distinct words.

    From time to time the sum so far goes through `trim`, and is returned if it meets `until`.
    """
    held = [WordCounts(Words.of([]), np.zeros(0, np.int64))]
    unmerged = 0
    for part in parts:
        held.append(part)
        unmerged += len(part.words.data)
        if unmerged > max(_FEWEST_TO_MERGE, len(held[0].words.data)):
            held, unmerged = [trim(_merge_counts(held))], 0
            if until(held[0]):
                break
    return _merge_counts(held)


def _merge_counts(parts: Sequence[WordCounts]) -> WordCounts:
    words, numbers, _ = merge_words([part.words for part in parts])
    counts = np.zeros(len(words), np.int64)
    np.add.at(counts, numbers, np.concatenate([part.counts for part in parts]))
    return WordCounts(words, np.minimum(counts, _MOST_OF_ONE_WORD))


def _count_block(rule: WordRule, block: Block) -> WordCounts:
    scanned = scan_block(block, rule)
    return WordCounts(scanned.distinct, np.bincount(scanned.numbers).astype(np.int64))


def merge_words(parts: Sequence[Words]) -> tuple[Words, Int32s, Int32s]:
    texts = [part.data[: part.bounds[-1]] for part in parts]
    _check_size(sum(map(len, texts)), "The distinct words are", "Train on a part of the corpus.")
    data = np.frombuffer(b"".join([*(text.data for text in texts), _PADDING]), np.uint8)
    bounds = offsets_of(np.concatenate([np.diff(part.bounds) for part in parts])).astype(np.int32)
    return distinct_words(data, bounds[:-1], bounds[1:])


def distinct_words(data: Bytes, starts: Int32s, ends: Int32s) -> tuple[Words, Int32s, Int32s]:
    """The distinct words, each word's index among them, and where each of them first appears."""
    numbers, firsts = scan.number_words(data, starts, ends)
    return Words(*scan.gather(data, starts[firsts], ends[firsts])), numbers, firsts


def _check_size(size: int, subject: str, remedy: str) -> None:
    if size > _MOST_BYTES:
        raise CorpusError(f"{subject} larger than the limit of {_MOST_BYTES >> 20} MB.", remedy)
