"""Phrases that the findings share."""

from collections.abc import Sequence

from workbench.adapters import bytelevel
from workbench.tokens import Entry

_LONGEST_QUOTE = 40


def percentage(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def quoted(text: str) -> str:
    """With control characters spelt out, so that a message is one printable line."""
    return repr(text[:_LONGEST_QUOTE] + "…" * (len(text) > _LONGEST_QUOTE))


def readable(token: str, entry: Entry, *, byte_level: bool) -> str:
    """A byte-level entry as its text, `人` and not `äºº`, with stray bytes as in `\\xe4`."""
    # Special and added tokens are spelt as they are.
    if not byte_level or entry.kind == "special" or entry.text == token:
        return token
    return bytelevel.bytes_of(token).decode(errors="backslashreplace")


def some(phrases: Sequence[str], most: int = 3) -> str:
    rest = len(phrases) - most
    return ", ".join(phrases[:most]) + (f" and {rest:,} more" if rest > 0 else "")
