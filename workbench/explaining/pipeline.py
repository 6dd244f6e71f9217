"""What the replay of every kind of tokenizer gives, and what several of them share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from workbench.explaining.records import Attempt, Derivation, Part
from workbench.subword.encoding.explain import REJECTED_AT_EACH_END

# Models with no pre-tokenizer are given whole texts, whose words are told apart afterwards.
_SPACES = (b" ", "▁".encode())


@dataclass(frozen=True)
class Pipeline:
    """One tokenizer's stages, with the tables that replaying them needs."""

    model: str
    pre_tokenizer: str
    derive: Callable[[str], Iterator[Derivation]]
    normalizer: str = ""
    normalize: Callable[[str], str] = str


def attempt(start: int, taken: Part | None, longer: range, text: Callable[[int], str]) -> Attempt:
    """`longer` holds the ends of the rejected candidates, longest first."""
    few = REJECTED_AT_EACH_END
    listed = (*longer[:few], *longer[few:][-few:])
    return Attempt(start, taken, tuple(map(text, listed)), len(longer))


def by_word(derivation: Derivation) -> Sequence[Derivation]:
    """Cut before each part that opens with a space, unless a space or the start is before it."""
    cuts = [
        part.start
        for last, part in pairwise(derivation.parts)
        if part.content.startswith(_SPACES) and not last.content.endswith(_SPACES)
    ]
    if not cuts or derivation.method not in ("bpe", "bytes", "unigram"):
        return [derivation]
    return derivation.cut_at(cuts)
