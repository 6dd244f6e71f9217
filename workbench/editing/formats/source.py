"""What an edit needs from a tokenizer's file."""

import re
from collections.abc import Iterable
from typing import Protocol

from workbench.editing.algorithms.vocabulary import Vocabulary
from workbench.origin import Origin
from workbench.tokens import Encoder

# For models that see a whole text at once. Their training cut it at spaces, and so does ours.
MARKED_WORD = re.compile("▁+(?![^▁])|▁?[^▁]+")
_MARKED_WORD_OR_DIGIT = re.compile(r"▁+(?![^▁])|\d|▁?[^▁\d]+|▁")


class Source(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    def words(self, text: str) -> list[str]:
        """The text as the model gets it: normalised, cut into words and spelled as entries are."""

    def built(self, vocabulary: Vocabulary, origin: Origin) -> Encoder:
        """The same tokenizer round other entries."""


def marked_word_pattern(vocabulary: Vocabulary) -> re.Pattern[str]:
    """A vocabulary that has every digit alone, and no number, is kept so."""
    return MARKED_WORD if vocabulary.has_numbers else _MARKED_WORD_OR_DIGIT


def any_of(tokens: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, tokens), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
