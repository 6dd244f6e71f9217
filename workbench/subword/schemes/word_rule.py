"""Cutting text into words, which are runs of letters or of other characters, and joining them.

tensor2tensor asks the running Python which characters are letters. We pin the table, so that a
vocabulary gives the same ids everywhere.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

CODE_POINTS = 0x110000
# The classes of characters.
OTHER, LETTER = range(2)


@dataclass(frozen=True)
class WordRule:
    # A file beside this one, with the ranges of the code points that count as letters.
    letters_file: str

    @cached_property
    def letter_ranges(self) -> list[tuple[int, int]]:
        table = files(__package__).joinpath(self.letters_file).read_text(encoding="ascii")
        return [(int(low, 16), int(high, 16)) for low, high in re.findall(r"(\w+)\.\.(\w+)", table)]

    @cached_property
    def classes(self) -> NDArray[np.uint8]:
        """The class of each code point."""
        table = np.full(CODE_POINTS, OTHER, np.uint8)
        for low, high in self.letter_ranges:
            table[low : high + 1] = LETTER
        return table

    def is_letter(self, character: str) -> bool:
        return self._class_bytes[ord(character)] == LETTER

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the words are. A single space between two words is implied, and is not one."""
        return [
            run.span()
            for run in self._word.finditer(text)
            if run[0] != " " or run.start() == 0 or run.end() == len(text)
        ]

    def join(self, words: Iterable[str]) -> str:
        classes = self._class_bytes
        parts = []
        after_letter = False
        for word in filter(None, words):
            parts.append(" " + word if after_letter and classes[ord(word[0])] == LETTER else word)
            # An entry that is no word, such as a reserved <s>a, goes by its first character.
            after_letter = classes[ord(word[0])] == LETTER
        return "".join(parts)

    @cached_property
    def _word(self) -> re.Pattern[str]:
        letters = "".join(f"{chr(low)}-{chr(high)}" for low, high in self.letter_ranges)
        return re.compile(f"[{letters}]+|[^{letters}]+")

    @cached_property
    def _class_bytes(self) -> bytes:
        """Plain Python indexes bytes several times as fast as an array."""
        return self.classes.tobytes()
