"""How the page, the notebook and the terminal all word an explanation."""

import re
from collections.abc import Iterator

from workbench.adapters import bytelevel
from workbench.explaining.records import Derivation, Method, Part
from workbench.tokens import Encoder

METHODS: dict[Method, tuple[str, str]] = {
    "bpe": ("Merges", "of the pairs that can merge, the lowest rank goes first"),
    "bytes": ("Bytes", "there are no merges: each byte is a token"),
    "whole": ("Whole word", "a word that is an entry is taken before any merge is tried"),
    "wordpiece": ("Longest match", "from the left"),
    "greedy": ("Longest match", "from the left; a character with no entry is spelled in bytes"),
    "scheme": ("Longest match", "from the left"),
    "too long": ("Too long", "WordPiece does not try a word of this many characters"),
    "unigram": ("Best path", "the highest sum of scores, which are log probabilities"),
    "lookup": ("Look-up", "it is an entry, or else unknown"),
    "added": ("Added token", "found whole, before the rest is cut"),
    "command": ("Command", "found whole, before the rest is cut"),
    "not replayed": ("Not replayed", "the replay gave other ids, so these are the tokenizer's"),
}
GAVE_UP = "No entry starts here, so it gave up: the whole word is unknown."
UNCUT = "the model is given the whole text, shown here word by word"
NO_MERGE = "No pair here has a merge."
NO_RIVAL = "There is no other path."
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")


def stretches(content: bytes) -> Iterator[tuple[str, bool]]:
    """Whole characters as text with False, and bytes of a part of one in hex with True."""
    text, at = content.decode(errors="surrogateescape"), 0
    for stray in _STRAY_BYTES.finditer(text):
        yield text[at : stray.start()], False
        yield stray[0].encode(errors="surrogateescape").hex(" ").upper(), True
        at = stray.end()
    yield text[at:], False


def readable_entry(encoder: Encoder, id: int, token: str) -> str:
    """Its entry as the tokenizer spells it, unless that is bytes disguised as letters."""
    if token.isascii() or not bytelevel.ALPHABET.issuperset(token):
        return token
    content, entry = bytelevel.bytes_of(token), encoder.entry(id)
    if content.decode(errors="backslashreplace") not in (entry.text, f" {entry.text}"):
        return token
    spelled = stretches(content)
    return "".join(f"<{text}>" if is_hex else text for text, is_hex in spelled)


def characters(content: bytes) -> Iterator[tuple[bytes, int]]:
    """The bytes of each character, with where they start."""
    at = 0
    for character in content.decode(errors="surrogateescape"):
        own = character.encode(errors="surrogateescape")
        yield own, at
        at += len(own)


def with_affixes(derivation: Derivation, part: Part) -> bytes:
    if part.unknown or derivation.method == "whole":
        return part.content
    prefix = derivation.prefix * (part.start > 0)
    suffix = derivation.suffix * (part.end == len(derivation.content))
    return prefix.encode() + part.content + suffix.encode()


def uses_bytes(derivation: Derivation) -> bool:
    """Whether any part, at any step, begins or ends within a character."""
    parts = (*derivation.leaves, *derivation.parts)
    return any(is_hex for part in parts for _, is_hex in stretches(part.content))


def notes(derivation: Derivation) -> list[str]:
    parts, found = derivation.parts, []
    if derivation.prefix and len(parts) > 1:
        found.append(f"{derivation.prefix} continues a word")
    if derivation.suffix:
        found.append(f"{derivation.suffix} ends a word")
    if "▁".encode() in derivation.content:
        found.append("▁ stands for a space")
    if any(is_hex for part in parts for _, is_hex in stretches(part.content)):
        found.append("hex digits are bytes of a character")
    if any(part.unknown for part in parts):
        found.append("the unknown token stands for text that the entries cannot spell")
    if sum(len(part.content) for part in parts) < len(derivation.content):
        found.append("what has no entry is dropped, as there is no unknown token")
    return found
