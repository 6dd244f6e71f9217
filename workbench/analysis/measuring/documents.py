"""A corpus in memory, with the facts about it that every tokenizer's measurement shares.

A position counts code points through all the documents, each followed by one line feed.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np
import regex
from numpy.typing import NDArray

from workbench.analysis.measuring.cache import Cache
from workbench.text.training.training_text import read_with_fingerprint
from workbench.tokens import offsets_of

Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]
_CLUSTER = regex.compile(r"\X")
# In a document with none of these, each character is a cluster.
_MAY_JOIN = regex.compile(
    r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}]|\p{InCB=Linker}"
)


class Documents:
    def __init__(self, texts: list[str], fingerprint: str) -> None:
        self.texts, self.fingerprint = texts, fingerprint
        self.offsets = offsets_of([len(text) + 1 for text in texts])
        self.positions = int(self.offsets[-1])

    def __len__(self) -> int:
        return len(self.texts)

    def only(self, chosen: Flags) -> "Documents":
        return self if chosen.all() else documents_of(compress(self.texts, chosen.tolist()))

    def spread(self, chosen: Flags) -> Flags:
        """From a flag for each document to one for each position."""
        return np.repeat(chosen, np.diff(self.offsets))

    @cached_property
    def joined(self) -> str:
        return "\n".join([*self.texts, ""])

    @cached_property
    def characters(self) -> Counts:
        return np.diff(self.offsets) - 1

    @cached_property
    def utf8_bytes(self) -> Counts:
        return np.fromiter(map(len, map(str.encode, self.texts)), np.int64, len(self))

    @cached_property
    def is_space(self) -> Flags:
        return np.strings.isspace(self._characters())

    @cached_property
    def before_spaces(self) -> NDArray[np.int32]:
        """Each position moved left past white space, but not out of its document."""
        stops = np.zeros(self.positions, np.bool_)
        stops[1:] = ~self.is_space[:-1]
        stops[self.offsets[:-1]] = True
        return np.maximum.accumulate(np.arange(self.positions, dtype=np.int32) * stops)

    @cached_property
    def words(self) -> tuple[Counts, Counts]:
        """Where each word between white space starts and ends."""
        return _runs(~self.is_space)

    @cached_property
    def word_types(self) -> tuple[Counts, list[str]]:
        """Each word's index among the distinct words, and those."""
        found: dict[str, int] = {}
        numbers = [found.setdefault(word, len(found)) for word in self.joined.split()]
        return np.array(numbers, np.int64), list(found)

    @cached_property
    def starts_cluster(self) -> Flags:
        starts = np.ones(self.positions, np.bool_)
        for text, offset in zip(self.texts, self.offsets.tolist(), strict=False):
            if "\r\n" in text or (not text.isascii() and _MAY_JOIN.search("".join(set(text)))):
                lengths = np.fromiter(map(len, _CLUSTER.findall(text)), np.int64)
                starts[offset + 1 : offset + len(text)] = False
                starts[offset + lengths.cumsum()] = True
        return starts

    @cached_property
    def cluster_starts(self) -> Counts:
        return np.flatnonzero(self.starts_cluster)

    @cached_property
    def digit_gaps(self) -> tuple[Counts, Flags]:
        """The positions between two digits, and which of them part threes from the right."""
        is_digit = np.strings.isdecimal(self._characters())
        gaps = np.flatnonzero(is_digit[:-1] & is_digit[1:]) + 1
        _, ends = _runs(is_digit)
        return gaps, (ends[np.searchsorted(ends, gaps)] - gaps) % 3 == 0

    def _characters(self) -> NDArray[np.str_]:
        return np.frombuffer(self.joined.encode("utf-32-le"), "<U1")


# Each counts for at least 100,000 positions, so that small ones cannot pile up.
KNOWN_DOCUMENTS = Cache[Documents](30_000_000, lambda d: max(d.positions, 100_000), fewest=2)


def documents_of(texts: Iterable[str] | Documents) -> Documents:
    """Read the texts once. The fingerprint is the one that training records."""
    if isinstance(texts, Documents):
        return texts
    read, fingerprint = read_with_fingerprint(texts)
    return KNOWN_DOCUMENTS.get(fingerprint, lambda: Documents(read, fingerprint))


def _runs(flags: Flags) -> tuple[Counts, Counts]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[0::2], edges[1::2]
