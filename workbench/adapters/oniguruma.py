"""Patterns for Oniguruma, the regular expression engine of the tokenizers library."""

from collections.abc import Iterable


def literal(text: str) -> str:
    return "".join(c if c.isalnum() else f"\\x{{{ord(c):X}}}" for c in text)


def ranges(inclusive: Iterable[tuple[int, int]]) -> str:
    """The inside of a character class. The engine's own classes follow its version of Unicode."""
    return "".join(f"\\x{{{low:X}}}-\\x{{{high:X}}}" for low, high in inclusive)
