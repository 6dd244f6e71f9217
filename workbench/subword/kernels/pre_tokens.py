"""Cutting UTF-8 into pre-tokens, as the patterns of GPT-2, cl100k and o200k do, or as BERT does.

`kinds` has the class of each byte's character, and 0 for the end of a document. Every scan stops
at a 0, and the text ends with one, which bounds all reading. The classes are those of
`published/pipeline.py`, so after changing them clear Numba's cache.
"""

import numpy as np

from workbench.subword.kernels.compiler import Bytes, Flags, Int32s, Int64s, kernel, step
from workbench.subword.kernels.entries import character_at, longest_entry
from workbench.subword.published.pipeline import (
    ALONE,
    BERT,
    CL100K,
    DECLINED,
    GPT2,
    LETTER,
    LOWER,
    NUMBER,
    O200K,
    SPACE,
    SYMBOL,
    UPPER,
)

_DOCUMENT_END = 0xFF
_VISIBLE = LETTER | NUMBER | SYMBOL
# The class of an added token's first byte. Its others have 0.
_ADDED = ALONE | DECLINED
_BLANK, _QUOTE, _SLASH, _CR, _LF = map(ord, " '/\r\n")
_S, _T, _M, _D, _R, _V, _E, _L = map(ord, "stmdrvel")


@kernel
def classify(data: Bytes, size: int, classes: Bytes) -> tuple[Bytes, Int32s]:
    """The class of each byte, and each use of a character beyond ASCII that has no class yet.

    Bounds: the text is valid UTF-8, so a character is whole and its code point is within
    `classes`. One beyond ASCII takes two bytes or more.
    """
    kinds = np.zeros(len(data), np.uint8)
    unknown = np.empty(size // 2 + 1, np.int32)
    at = found = 0
    while at < size:
        byte = data[np.uint64(at)]
        if byte < 0x80:
            kinds[np.uint64(at)] = classes[byte]
            at += 1
        elif byte == _DOCUMENT_END:
            at += 1
        else:
            point, end = character_at(data, at)
            kind = classes[np.uint64(point)]
            if kind == 0:
                unknown[found] = point
                found += 1
            while at < end:
                kinds[np.uint64(at)] = kind
                at += 1
    return kinds, unknown[:found]


@kernel
def mark_added_tokens(
    data: Bytes, size: int, kinds: Bytes, openers: Flags, edges: Int64s, ids: Int32s
) -> None:
    """Mark the leftmost, longest matches. Bounds: a match ends by `size`; `openers` has 256."""
    at = 0
    while at < size:
        if openers[data[np.uint64(at)]]:
            found, end = longest_entry(data, at, size, edges, ids, -1)
            if end > at:
                kinds[at:end] = 0
                kinds[at] = _ADDED if found >= 0 else DECLINED
                at = end - 1
        at += 1


@step
def _run(kinds: Bytes, at: int, wanted: int) -> int:
    while kinds[np.uint64(at)] & wanted:
        at += 1
    return at


@step
def _next(data: Bytes, at: int) -> int:
    at += 1
    while data[np.uint64(at)] & 0xC0 == 0x80:
        at += 1
    return at


@kernel
def _contraction(data: Bytes, kinds: Bytes, at: int, any_case: bool) -> int:
    """The end of 's, 't, 'm, 'd, 're, 've or 'll, or else `at`."""
    if data[at] != _QUOTE or kinds[at] != SYMBOL or not kinds[at + 1] & LETTER:
        return at
    fold = 0x20 if any_case else 0
    first, second = data[at + 1] | fold, data[at + 2] | fold
    if first in (_S, _T, _M, _D):
        return at + 2
    is_pair = (first in (_R, _V) and second == _E) or (first == _L and second == _L)
    return at + 3 if is_pair and kinds[at + 2] & LETTER else at


@step
def _digits(data: Bytes, kinds: Bytes, at: int, most: int) -> int:
    while most > 0 and kinds[np.uint64(at)] & NUMBER:
        at = _next(data, at)
        most -= 1
    return at


@step
def _spaces(data: Bytes, kinds: Bytes, at: int, to_line_end: bool) -> int:
    r"""`\s+(?!\S)|\s+`, with `\s*[\r\n]+` tried first if `to_line_end`."""
    end = _run(kinds, at, SPACE)
    last = end - 1
    while to_line_end and last >= at and data[last] != _CR and data[last] != _LF:
        last -= 1
    if to_line_end and last >= at:
        end = last + 1
    elif kinds[end] & _VISIBLE:
        last = end - 1
        while data[last] & 0xC0 == 0x80:
            last -= 1
        end = last if last > at else end
    return end


@kernel
def _ending_in_lower(kinds: Bytes, start: int) -> int:
    """The end of o200k's `UPPER*LOWER+`, or 0."""
    end = _run(kinds, start, UPPER)
    if kinds[end] & LOWER:
        return _run(kinds, end, LOWER)
    while end > start and not kinds[end - 1] & LOWER:
        end -= 1
    return end if end > start else 0


@kernel
def _cased_word(data: Bytes, kinds: Bytes, at: int, after_lead: int) -> int:
    """o200k's first two branches, or `at`. A combining mark may be the lead, or in the word."""
    end = _ending_in_lower(kinds, after_lead)
    if end == 0 and after_lead > at:
        end = _ending_in_lower(kinds, at)
    if end == 0:
        end = _run(kinds, after_lead, UPPER)
        if end == after_lead:
            return at
    return _contraction(data, kinds, end, any_case=True)


@kernel
def _later_pattern(data: Bytes, kinds: Bytes, at: int, rule: int, most_digits: int) -> int:
    """The end of cl100k's or o200k's match at `at`."""
    byte, kind = data[at], kinds[at]
    if kind & NUMBER:
        return _digits(data, kinds, at, most_digits)
    after_lead = at if kind & LETTER or byte in (_CR, _LF) else _next(data, at)
    if rule == CL100K:
        end = _contraction(data, kinds, at, any_case=True)
        if end == at and kinds[after_lead] & LETTER:
            end = _run(kinds, after_lead, LETTER)
    else:
        end = _cased_word(data, kinds, at, after_lead)
    if end > at:
        return end
    end = at + 1 if byte == _BLANK else at
    if not kinds[end] & SYMBOL:
        return _spaces(data, kinds, at, True)
    end = _run(kinds, end, SYMBOL)
    while kinds[end] & (SPACE | SYMBOL) and (
        data[end] in (_CR, _LF) or (rule == O200K and data[end] == _SLASH)
    ):
        end += 1
    return end


@kernel
def _end(data: Bytes, kinds: Bytes, at: int, rule: int, most_digits: int) -> int:
    """The end of what begins at `at`, unless that is a plain run of one class."""
    if kinds[at] == _ADDED:
        at += 1
        while kinds[at] == 0 and data[at] != _DOCUMENT_END:
            at += 1
        return at
    if rule != GPT2:
        return _later_pattern(data, kinds, at, rule, most_digits)
    first = at + 1 if data[at] == _BLANK else at
    if kinds[first] & NUMBER:
        return _digits(data, kinds, first, most_digits)
    if data[at] != _QUOTE:
        return _spaces(data, kinds, at, False)
    end = _contraction(data, kinds, at, any_case=False)
    return end if end > at else _run(kinds, at, SYMBOL)


@kernel
def cut(
    data: Bytes, size: int, kinds: Bytes, documents: int, rule: int, most_digits: int
) -> tuple[Int32s, Int32s, Int64s, Flags]:
    """Each pre-token's byte span, each document's first, and the declined ones, which have none.

    The usual cases are written out here, as a call would count references to its arrays.

    Bounds: a pre-token takes a byte or more, and the text has `documents` ends.
    """
    starts, ends = np.empty(size, np.int32), np.empty(size, np.int32)
    rows, declined = np.zeros(documents + 1, np.int64), np.zeros(documents, np.bool_)
    # The classes whose runs, with a space before them, are pre-tokens.
    plain = LETTER | SYMBOL if rule in (GPT2, BERT) else 0
    at = words = row = 0
    while at < size:
        if rule == BERT:
            at += int(kinds[np.uint64(at)] == SPACE)
        byte, kind = data[np.uint64(at)], kinds[np.uint64(at)]
        end = at + int((byte == _BLANK) & (kind == SPACE) & (rule != BERT))
        wanted = kinds[np.uint64(end)] & plain
        if wanted and (byte != _QUOTE or rule == BERT):
            end += 1
            while kinds[np.uint64(end)] & wanted:
                end += 1
        elif kind == ALONE:
            end += 1
            while data[np.uint64(end)] & 0xC0 == 0x80:
                end += 1
        elif kind == 0:
            row += 1
            rows[row] = words
            at += 1
            continue
        elif kind == DECLINED:
            words, declined[row] = rows[row], True
            while data[at] != _DOCUMENT_END:
                at += 1
            continue
        elif rule == BERT and kind == SPACE:
            at += 1
            continue
        else:
            end = _end(data, kinds, at, rule, most_digits)
        starts[np.uint64(words)], ends[np.uint64(words)] = at, end
        words += 1
        at = end
    return starts[:words], ends[:words], rows, declined
