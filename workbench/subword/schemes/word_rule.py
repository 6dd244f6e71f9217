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
# The classes of characters. One that is JOINING, and a run by itself, begins the next word.
OTHER, LETTER, JOINING = range(3)
# Unicode's White_Space, pinned as the letters are.
WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


@dataclass(frozen=True)
class WordRule:
    # A file beside this one, with the ranges of the code points that count as letters.
    letters_file: str
    # Whether a run of one other character, not white space, joins the word after it: `.append`.
    joins_lone_characters: bool = False

    @cached_property
    def letter_ranges(self) -> list[tuple[int, int]]:
        table = files(__package__).joinpath(self.letters_file).read_text(encoding="ascii")
        return [(int(low, 16), int(high, 16)) for low, high in re.findall(r"(\w+)\.\.(\w+)", table)]

    @cached_property
    def classes(self) -> NDArray[np.uint8]:
        """The class of each code point."""
        table = np.full(CODE_POINTS, JOINING if self.joins_lone_characters else OTHER, np.uint8)
        table[list(map(ord, WHITE_SPACE))] = OTHER
        for low, high in self.letter_ranges:
            table[low : high + 1] = LETTER
        return table

    @cached_property
    def without_joining(self) -> "WordRule":
        return WordRule(self.letters_file) if self.joins_lone_characters else self

    def can_join(self, text: str) -> bool:
        """Whether this is one character that, alone between words, would begin the second."""
        return len(text) == 1 and self._class_bytes[ord(text)] == JOINING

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
        # tensor2tensor judges a word by its first character, even a reserved token such as <s>a.
        judged = -1 if self.joins_lone_characters else 0
        for word in filter(None, words):
            parts.append(" " + word if after_letter and classes[ord(word[0])] == LETTER else word)
            after_letter = classes[ord(word[judged])] == LETTER
        return "".join(parts)

    @cached_property
    def _word(self) -> re.Pattern[str]:
        letters = "".join(f"{chr(low)}-{chr(high)}" for low, high in self.letter_ranges)
        lone = f"[^{letters}{WHITE_SPACE}]?" if self.joins_lone_characters else ""
        return re.compile(f"{lone}[{letters}]+|[^{letters}]+")

    @cached_property
    def _class_bytes(self) -> bytes:
        """Plain Python indexes bytes several times as fast as an array."""
        return self.classes.tobytes()
