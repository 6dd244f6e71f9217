"""Why a word splits as it does: its escapes, and each step of the greedy match."""

import unicodedata
from dataclasses import dataclass

from workbench.subword.tokenizer import Tokenizer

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
    """Explain the word that covers a code point of the text. An implied space has none."""
    for start, end, special in tokenizer.words(text):
        if not start <= position < end:
            continue
        word = text[start:end]
        if special is not None:
            token = tokenizer.token_strings[special]
            return Explanation(word, start, end, token, (), (Match(special, token),))
        matched = tokenizer.matcher.match(word)
        escaped = "".join(matched.written)
        escapes = [
            Escape(character, form, unicodedata.name(character, ""), _reason(tokenizer, character))
            for character, form in dict.fromkeys(zip(word, matched.written, strict=False))
            if form != character
        ]
        matches = []
        offset = 0
        for piece in matched.pieces:
            rest = escaped[offset : offset + tokenizer.matcher.longest]
            longer = range(len(rest), len(piece.token), -1)
            few = REJECTED_AT_EACH_END
            listed = [*longer[:few], *longer[few:][-few:]]
            rejected = tuple(rest[:length] for length in listed)
            matches.append(Match(piece.id, piece.token, rejected, len(longer)))
            offset += len(piece.token)
        return Explanation(word, start, end, escaped, tuple(escapes), tuple(matches))
    return None


def _reason(tokenizer: Tokenizer, character: str) -> str:
    if character in _REASONS:
        return _REASONS[character]
    if character in tokenizer.matcher.alphabet:
        return "It occurs only inside longer entries, so here it is written as its code point."
    return "It is not in this vocabulary's alphabet, so it is written as its code point."
