"""Whether a prompt stops where the tokenizer would not have put a boundary."""

from bisect import bisect_right
from threading import Lock
from typing import Literal, NamedTuple

import regex
from cachetools import LRUCache, cached

from workbench.tokens import Encoder

_LAST_WORD = regex.compile(r"(?r)(?<!\S)[\p{L}\p{M}]{3,}\Z")
_SCHEME = regex.compile(r"(?r)\b(?:https?|ftp):\Z")
_CONTEXT, _CANDIDATES = 200, 20
# Shorter stems are often whole words of another language, such as Swahili's "haki".
_SHORTEST_STEM = 6


class Ending(NamedTuple):
    code: Literal["ends-in-space", "ends-inside-token"]
    # The prompt up to the last sound boundary, and the rest, which the model should write itself.
    repaired: str
    cut: str


def broken_ending(encoder: Encoder, prompt: str) -> Ending | None:
    """Why a model would continue this prompt badly, with the repair. None if it ends well.

    Nearly every word begins some longer token. So a word counts as unfinished only if its last
    few tokens would become one with more letters.
    """

    def joins(start: int, more: str) -> bool:
        """Whether one token would run from `start` past the end of the prompt."""
        before = encoder.prepare(prompt[max(0, start - _CONTEXT) : start])
        pieces = encoder.split(before + prompt[start:] + more)
        end = len(before) + len(prompt) - start
        return any(piece.start <= len(before) and piece.end > end for piece in pieces)

    kept = prompt.rstrip(" ")
    # Spaces after a line break are indentation.
    if kept != prompt and kept[-1:].strip():
        return Ending("ends-in-space", kept, prompt[len(kept) :])
    if _SCHEME.match(prompt) and joins(len(prompt) - 1, "//"):
        return Ending("ends-inside-token", prompt[:-1], ":")
    tail = prompt[-_CONTEXT:]
    word = _LAST_WORD.match(tail)
    if not word:
        return None
    starts = [
        max(piece.start, word.start()) for piece in encoder.split(tail) if piece.end > word.start()
    ]
    texts = _sorted_texts(encoder)
    for start in starts[:-1]:
        stem = tail[start:]
        kept = prompt.removesuffix(stem).rstrip(" ")
        if not kept or len(stem) < _SHORTEST_STEM:
            continue
        first = bisect_right(texts, stem)
        for longer in texts[first : first + _CANDIDATES]:
            if longer.startswith(stem) and joins(len(prompt) - len(stem), longer[len(stem) :]):
                return Ending("ends-inside-token", kept, prompt[len(kept) :])
    return None


def last_word(prompt: str) -> str:
    """Empty unless the prompt ends in a word of three letters or more."""
    return word[0] if (word := _LAST_WORD.match(prompt[-_CONTEXT:])) else ""


@cached(LRUCache(6), key=lambda encoder: encoder.fingerprint, lock=Lock())
def _sorted_texts(encoder: Encoder) -> list[str]:
    return sorted({encoder.entry(id).text.strip() for id in range(encoder.vocab_size)})
