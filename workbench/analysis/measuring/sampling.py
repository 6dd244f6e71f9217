"""A bounded sample of a corpus, for the measures that are too slow for all of it."""

from zlib import crc32

from workbench.analysis.measuring.documents import Documents


def in_random_order(documents: Documents, most: int) -> list[int]:
    """The indexes of distinct documents that are not blank. Content alone decides their order."""
    first: dict[str, int] = {}
    for index, text in enumerate(documents.texts):
        if text and not text.isspace():
            first.setdefault(text, index)
    return [first[text] for text in sorted(first, key=seed_of)[:most]]


def seed_of(text: str) -> int:
    # CRC-32 is linear, so near copies would stay together without the multiplication.
    return crc32(text.encode()) * 0x9E3779B97F4A7C15 % 2**64
