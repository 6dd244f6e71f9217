"""Cutting text into words and joining them again, as tensor2tensor's `tokenizer` module does.

The original asks the running Python which characters are letters or numbers. We pin the table, so
that a vocabulary gives the same ids everywhere.
"""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

CODE_POINTS = 0x110000

_TABLE = files(__package__).joinpath("letters.txt").read_text(encoding="ascii")
_RANGES = [(int(low, 16), int(high, 16)) for low, high in re.findall(r"(\w+)\.\.(\w+)", _TABLE)]
_LETTERS = "".join(f"{chr(low)}-{chr(high)}" for low, high in _RANGES)
_RUN = re.compile(f"[{_LETTERS}]+|[^{_LETTERS}]+")


@cache
def letter_table() -> NDArray[np.uint8]:
    """1 for each code point that is a letter or number, and 0 for the rest."""
    table = np.zeros(CODE_POINTS, np.uint8)
    for low, high in _RANGES:
        table[low : high + 1] = 1
    return table


def is_letter_or_number(character: str) -> bool:
    return bool(letter_table()[ord(character)])


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where the words are. A single space between two words is implied, and is not one."""
    return [
        run.span()
        for run in _RUN.finditer(text)
        if run[0] != " " or run.start() == 0 or run.end() == len(text)
    ]


def join_words(words: Iterable[str]) -> str:
    letters = _letter_bytes()
    parts = []
    after_letters = 0
    for word in filter(None, words):
        is_letters = letters[ord(word[0])]
        parts.append(" " + word if is_letters and after_letters else word)
        after_letters = is_letters
    return "".join(parts)


@cache
def _letter_bytes() -> bytes:
    """Plain Python indexes bytes several times as fast as an array."""
    return letter_table().tobytes()
