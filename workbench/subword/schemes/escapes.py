"""Writing any word with a limited alphabet, and reading it back."""

import re
from collections.abc import Container

WORD_END = "_"
ESCAPE_CHARACTERS = frozenset("\\_u;0123456789")
# What tensor2tensor gives for an escape that names no character.
UNDEFINED = "\u3013"

_SHORT_ESCAPES = {"\\": "\\\\", "_": "\\u"}
_ESCAPE = re.compile(r"\\u|\\\\|\\([0-9]+);")


def numeric_escape(character: str) -> str:
    return f"\\{ord(character)};"


def escape_character(character: str, alphabet: Container[str]) -> str:
    if character == "\n" or character not in alphabet:
        return numeric_escape(character)
    return _SHORT_ESCAPES.get(character, character)


def escape_word(word: str, alphabet: Container[str]) -> str:
    return "".join(escape_character(character, alphabet) for character in word) + WORD_END


def unescape(written: str) -> str:
    """Undo the escapes in one word, given without its end mark. Unfinished ones stay."""
    return _ESCAPE.sub(_character_of, written) if "\\" in written else written


def has_numeric_or_partial_escape(written: str) -> bool:
    """Whether an entry, seen alone, holds a `\\123;` escape or a part that can only be of one."""
    return bool(re.search(r"\\|[0-9];", re.sub(r"\\[u\\]", " ", written)))


def _character_of(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return "_" if escape[0] == "\\u" else "\\"
    digits = escape[1].lstrip("0") or "0"
    if len(digits) > 7 or int(digits) > 0x10FFFF or 0xD800 <= int(digits) <= 0xDFFF:
        return UNDEFINED
    return chr(int(digits))
