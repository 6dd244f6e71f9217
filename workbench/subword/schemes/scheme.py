"""What a vocabulary's scheme decides: where words end, and how any word is written for matching.

Builders and matchers work on symbols, each of which is one code point. An entry is a string of
them, and its spelling is how it is shown and stored.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar

from workbench.subword.schemes.word_rule import WordRule
from workbench.tokens import Kind

if TYPE_CHECKING:
    from workbench.subword.kernels.compiler import Bytes, Flags, Int32s

WORD_END = "_"


class Scheme(ABC):
    name: ClassVar[str]
    description: ClassVar[str]
    words: ClassVar[WordRule]
    # Its word rule in a phrase, for an explanation.
    word_note: ClassVar[str]
    # The symbols that every vocabulary needs as entries, and the same in words.
    required: ClassVar[frozenset[str]]
    required_named: ClassVar[str]
    # The kind of a piece that holds a fallback, or a part of one.
    fallback_kind: ClassVar[Kind]
    # A fallback takes about this many more tokens than the character's own entry would.
    fallback_cost: ClassVar[int]
    # Symbols that no longer entry holds. Their entries follow the reserved ones, in this order.
    solitary: ClassVar[Sequence[str]] = ()

    @abstractmethod
    def alphabet_for(self, characters: Iterable[str], reserved: Iterable[str] = ()) -> set[str]:
        """The alphabet of a new vocabulary of these characters and reserved tokens."""

    @abstractmethod
    def alphabet_of(self, entries: Sequence[str]) -> frozenset[str]:
        """The characters that a vocabulary of these entries writes with no fallback."""

    @abstractmethod
    def symbols_for(self, alphabet: Iterable[str]) -> set[str]:
        """The entries of one symbol that write any text, given this alphabet."""

    @abstractmethod
    def symbols_in(self, entries: Iterable[str]) -> set[str]:
        """The symbols that must be entries if these are."""

    @abstractmethod
    def fallback(self, character: str) -> str:
        """The symbols for a character that is outside the alphabet."""

    @abstractmethod
    def write(self, character: str, alphabet: Container[str]) -> str: ...

    @abstractmethod
    def write_words(
        self, points: Int32s, data: Bytes, bounds: Int32s, alphabet: Flags
    ) -> tuple[Int32s, Int32s, Int32s]:
        """`write_word` on the compiled path. See the kernel `escape_words`."""

    @abstractmethod
    def read(self, symbols: str) -> str:
        """The text of one word, or of a part of one, given without its end mark."""

    @abstractmethod
    def has_fallback(self, entry: str) -> bool:
        """Whether an entry, seen alone, holds a fallback or a part that can only be of one."""

    @abstractmethod
    def reason(self, character: str, alphabet: Container[str]) -> str:
        """Why a character is not spelled as itself."""

    def write_word(self, word: str, alphabet: Container[str]) -> str:
        return "".join(self.write(character, alphabet) for character in word) + WORD_END

    def reserved_entry(self, token: str) -> str:
        return self.write_word(token, set(token))

    def reserved_token(self, entry: str) -> str:
        return self.read(entry.removesuffix(WORD_END))

    def decode(self, symbols: str) -> str:
        return self.words.join(map(self.read, symbols.split(WORD_END)))

    def surface(self, entry: str) -> str:
        """What an entry stands for, seen alone."""
        return self.decode(entry)

    def arranged(self, counted: list[tuple[int, str]], reserved: int) -> list[tuple[int, str]]:
        """Entries, each after its count, with the solitary ones moved to their place."""
        if not self.solitary:
            return counted
        places = {symbol: place for place, symbol in enumerate(self.solitary)}
        rest = sorted(counted[reserved:], key=lambda pair: places.get(pair[1], len(places)))
        return counted[:reserved] + rest

    def spell(self, symbols: str) -> str:
        return symbols

    def spellings(self, entries: Sequence[str]) -> Sequence[str]:
        return entries

    def parse(self, spellings: Sequence[str], reserved: int = 0) -> Sequence[str]:
        """The entries with these spellings, of which the first `reserved` are special tokens."""
        return spellings
