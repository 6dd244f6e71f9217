"""Why a word splits as it does: its escapes, and each step of the greedy match."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from workbench.subword.schemes.escapes import WORD_END
from workbench.subword.tokenizer import Tokenizer

Span = tuple[int, int]
# Of many rejected candidates, this many of the longest and of the shortest are listed.
REJECTED_AT_EACH_END = 3
_REASONS = {
    "\\": "A backslash begins every escape, so a real one is doubled.",
    "_": "An underscore marks the end of a word, so a real one is written \\u.",
    "\n": "A newline would end a line of the vocabulary file, so it is written as its code point.",
}


@dataclass(frozen=True)
class Escape:
    character: str
    written: str
    name: str
    reason: str


@dataclass(frozen=True)
class Match:
    id: int
    token: str
    # Longer candidates from the same place that are not entries, longest first. Where there
    # are many, those in the middle are only counted.
    rejected: tuple[str, ...] = ()
    rejected_count: int = 0


@dataclass(frozen=True)
class Explanation:
    word: str
    start: int
    end: int
    escaped: str
    escapes: tuple[Escape, ...]
    matches: tuple[Match, ...]


def explain(tokenizer: Tokenizer, text: str, position: int) -> Explanation | None:
    """Explain the word that covers a code point, with those that share a piece with it.

    A space that is implied between two pieces has no explanation.
    """
    for words, special in tokenizer.stretches(text):
        if not words or not words[0][0] <= position < words[-1][1]:
            continue
        if special is not None:
            (start, end), token = words[0], tokenizer.token_strings[special]
            return Explanation(text[start:end], start, end, token, (), (Match(special, token),))
        for first, last in _units(tokenizer, text, words):
            if words[first][0] <= position < words[last - 1][1]:
                following = words[last : last + 1] if tokenizer.spans_words else []
                return _explained(tokenizer, text, words[first:last], following)
    return None


def _units(tokenizer: Tokenizer, text: str, words: list[Span]) -> Iterator[tuple[int, int]]:
    """The ranges of words between the word ends that no piece crosses."""
    if not tokenizer.spans_words:
        yield from pairwise(range(len(words) + 1))
        return
    first = last = 0
    for piece in tokenizer.matcher.match(text, words).pieces:
        last += piece.token.count(WORD_END)
        if piece.token.endswith(WORD_END):
            yield first, last
            first = last


def _explained(
    tokenizer: Tokenizer, text: str, words: list[Span], following: list[Span]
) -> Explanation:
    matcher = tokenizer.matcher
    matched = matcher.match(text, words)
    escaped = "".join(matched.written)
    characters = [c for start, end in words for c in (*text[start:end], WORD_END)]
    escapes = [
        Escape(character, form, unicodedata.name(character, ""), _reason(tokenizer, character))
        for character, form in dict.fromkeys(zip(characters, matched.written, strict=True))
        if form != character
    ]
    ahead = escaped + "".join(matcher.match(text, following).written)
    matches = []
    offset = 0
    for piece in matched.pieces:
        rest = ahead[offset : offset + matcher.longest]
        longer = range(len(rest), len(piece.token), -1)
        few = REJECTED_AT_EACH_END
        rejected = tuple(rest[:length] for length in [*longer[:few], *longer[few:][-few:]])
        matches.append(Match(piece.id, piece.token, rejected, len(longer)))
        offset += len(piece.token)
    start, end = words[0][0], words[-1][1]
    return Explanation(text[start:end], start, end, escaped, tuple(escapes), tuple(matches))


def _reason(tokenizer: Tokenizer, character: str) -> str:
    if character in _REASONS:
        return _REASONS[character]
    if character in tokenizer.matcher.alphabet:
        return "It occurs only inside longer entries, so here it is written as its code point."
    return "It is not in this vocabulary's alphabet, so it is written as its code point."
