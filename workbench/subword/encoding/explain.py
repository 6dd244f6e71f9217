"""Why a word splits as it does: its escapes, and each step of the greedy match."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from workbench.subword.schemes.scheme import WORD_END
from workbench.subword.tokenizer import Tokenizer

Span = tuple[int, int]
# Of many rejected candidates, this many of the longest and of the shortest are listed.
REJECTED_AT_EACH_END = 3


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
    # What makes this a word.
    rule: str = ""


def explain(tokenizer: Tokenizer, text: str, position: int) -> Explanation | None:
    """Explain the word that covers a code point, with those that share a piece with it.

    A space that is implied between two pieces has no explanation.
    """
    for words, special in tokenizer.stretches(text):
        if not words or not words[0][0] <= position < words[-1][1]:
            continue
        if special is not None:
            return _special(tokenizer, text, words[0], special)
        for first, last in _units(tokenizer, text, words):
            if words[first][0] <= position < words[last - 1][1]:
                following = words[last : last + 1] if tokenizer.spans_words else []
                return _explained(tokenizer, text, words[first:last], following)
    return None


def explain_all(tokenizer: Tokenizer, text: str) -> Iterator[Explanation]:
    """Every word and recognised special token, in order."""
    for words, special in tokenizer.stretches(text):
        if special is not None:
            yield _special(tokenizer, text, words[0], special)
        elif words:
            for first, last in _units(tokenizer, text, words):
                following = words[last : last + 1] if tokenizer.spans_words else []
                yield _explained(tokenizer, text, words[first:last], following)


def _special(tokenizer: Tokenizer, text: str, span: Span, special: int) -> Explanation:
    (start, end), token = span, tokenizer.token_strings[special]
    return Explanation(text[start:end], start, end, token, (), (Match(special, token),))


def _units(tokenizer: Tokenizer, text: str, words: list[Span]) -> Iterator[tuple[int, int]]:
    """The ranges of words between the word ends that no piece crosses."""
    if not tokenizer.spans_words:
        yield from pairwise(range(len(words) + 1))
        return
    first = last = 0
    for piece in tokenizer.matcher.match(text, words).pieces:
        entry = tokenizer.symbols[piece.id]
        last += entry.count(WORD_END)
        if entry.endswith(WORD_END):
            yield first, last
            first = last


def _explained(
    tokenizer: Tokenizer, text: str, words: list[Span], following: list[Span]
) -> Explanation:
    matcher, scheme = tokenizer.matcher, tokenizer.scheme
    matched = matcher.match(text, words)
    escaped = "".join(matched.written)
    characters = [c for start, end in words for c in (*text[start:end], WORD_END)]
    escapes = [
        Escape(
            character,
            scheme.spell(form),
            unicodedata.name(character, ""),
            scheme.reason(character, matcher.alphabet),
        )
        for character, form in dict.fromkeys(zip(characters, matched.written, strict=True))
        if scheme.spell(form) != character
    ]
    ahead = escaped + "".join(matcher.match(text, following).written)
    matches = []
    offset = 0
    for piece in matched.pieces:
        rest = ahead[offset : offset + matcher.longest]
        taken = len(tokenizer.symbols[piece.id])
        longer = range(len(rest), taken, -1)
        few = REJECTED_AT_EACH_END
        rejected = tuple(
            scheme.spell(rest[:length]) for length in [*longer[:few], *longer[few:][-few:]]
        )
        matches.append(Match(piece.id, piece.token, rejected, len(longer)))
        offset += taken
    start, end = words[0][0], words[-1][1]
    return Explanation(
        text[start:end],
        start,
        end,
        scheme.spell(escaped),
        tuple(escapes),
        tuple(matches),
        scheme.word_note,
    )
