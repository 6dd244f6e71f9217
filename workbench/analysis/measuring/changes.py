"""Ordinary changes to a text. Each depends on the text alone, so all tokenizers get the same."""

import string
import unicodedata
from collections.abc import Callable
from random import Random

import regex

from workbench.analysis.measuring.sampling import seed_of

# Letters and not words, which Thai and Chinese do not set apart.
LETTERS_PER_TYPO = 40
_LETTER = regex.compile(r"\p{L}\p{M}*")
_FULL_WIDTH = {ord(letter): ord(letter) + 0xFEE0 for letter in string.ascii_letters}


def with_typos(text: str) -> str:
    """In each stretch of letters, one is swapped with the next, loses a key press or is doubled."""
    random = Random(seed_of(text))
    letters = [found.span() for found in _LETTER.finditer(text)]
    parts, done = [], 0
    for first in range(0, len(letters), LETTERS_PER_TYPO):
        stretch = letters[first : first + LETTERS_PER_TYPO]
        at = int(random.random() * len(stretch))
        start, end = stretch[at]
        letter, kind = text[start:end], int(random.random() * 3)
        next_start, next_end = stretch[min(at + 1, len(stretch) - 1)]
        if kind == 0 and next_start == end and text[end:next_end] != letter:
            typed, end = text[end:next_end] + letter, next_end
        elif kind == 1 and len(letters) > 1:
            # Of a letter with marks, as in Hindi and Thai, it is the last mark that is missed.
            typed = letter[:-1]
        else:
            typed = letter * 2
        parts += [text[done:start], typed]
        done = end
    return "".join([*parts, text[done:]])


def in_other_case(text: str) -> str:
    return text.upper() if text.upper() != text else text.lower()


CHANGES: dict[str, Callable[[str], str]] = {
    "typo": with_typos,
    "case": in_other_case,
    "NFD": lambda text: unicodedata.normalize("NFD", text),
    "full width": lambda text: text.translate(_FULL_WIDTH),
    "doubled spaces": lambda text: text.replace(" ", "  "),
}
