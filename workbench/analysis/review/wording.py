"""Phrases that the findings share."""

from collections.abc import Sequence

_LONGEST_QUOTE = 40


def percentage(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def quoted(text: str) -> str:
    """With control characters spelt out, so that a message is one printable line."""
    return repr(text[:_LONGEST_QUOTE] + "…" * (len(text) > _LONGEST_QUOTE))


def some(phrases: Sequence[str], most: int = 3) -> str:
    rest = len(phrases) - most
    return ", ".join(phrases[:most]) + (f" and {rest:,} more" if rest > 0 else "")
