"""What differs between two vocabularies: their entries, their ids and how they split words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import regex

from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.catalog.loading import as_encoder
from workbench.tokens import Encoder

_WORD = regex.compile(r"([\p{L}\p{N}][\p{L}\p{M}\p{N}]*)|([^\s\p{L}\p{N}]+)")
# Many tokenizers split a word differently after a space, which is where most words stand.
_LEAD = "0"


@dataclass(frozen=True, eq=False)
class Diff:
    # `token` and `new_id`; `token` and `old_id`; `token` and both.
    added: pd.DataFrame
    removed: pd.DataFrame
    moved: pd.DataFrame
    # The number of entries that keep their id.
    unmoved: int
    # `word`, `uses`, and its entries as lists in `old` and `new`. The commonest first.
    words: pd.DataFrame
    distinct_words: int

    @property
    def summary(self) -> str:
        entries = (
            f"Entries: {len(self.added):,} added, {len(self.removed):,} removed, "
            f"{len(self.moved):,} moved, {self.unmoved:,} with the same id."
        )
        words = f" Words split differently: {len(self.words):,} of {self.distinct_words:,}."
        return entries + (words if self.distinct_words else "")


def diff(old: Any, new: Any, texts: Iterable[str] | Documents = ()) -> Diff:
    """Entries are matched by their spelling, and splits by the text that their pieces spell."""
    first, second = as_encoder(old), as_encoder(new)
    before, after = first.token_strings, second.token_strings
    new_ids = _matched(before, after)
    taken = set(new_ids.values())
    uses = _word_uses(documents_of(texts))
    return Diff(
        pd.DataFrame(
            [(token, i) for i, token in enumerate(after) if i not in taken],
            columns=["token", "new_id"],
        ),
        pd.DataFrame(
            [(token, i) for i, token in enumerate(before) if i not in new_ids],
            columns=["token", "old_id"],
        ),
        pd.DataFrame(
            [(before[i], i, j) for i, j in sorted(new_ids.items()) if i != j],
            columns=["token", "old_id", "new_id"],
        ),
        sum(i == j for i, j in new_ids.items()),
        _changed_words(first, second, uses),
        len(uses),
    )


def _matched(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """From old ids to new, one to one even where an entry is repeated."""
    new_ids = {i: i for i, (old, new) in enumerate(zip(before, after, strict=False)) if old == new}
    free = defaultdict(list)
    for i, token in enumerate(after):
        if i not in new_ids:
            free[token].append(i)
    for i in reversed(range(len(before))):
        if i not in new_ids and free.get(before[i]):
            new_ids[i] = free[before[i]].pop()
    return new_ids


def _word_uses(documents: Documents) -> list[tuple[tuple[str, str], int]]:
    """Each is a run of letters and digits, or else one of other signs, with its count."""
    uses: Counter[tuple[str, str]] = Counter()
    for chunk, count in Counter(documents.joined.split()).items():
        for word in _WORD.findall(chunk):
            uses[word] += count
    return uses.most_common()


def _changed_words(
    old: Encoder, new: Encoder, uses: list[tuple[tuple[str, str], int]]
) -> pd.DataFrame:
    words = [word for word, _ in uses]
    rows = [
        ("".join(word), count, before[0], after[0])
        for (word, count), before, after in zip(
            uses, _splits(old, words), _splits(new, words), strict=True
        )
        if before[1] != after[1]
    ]
    return pd.DataFrame(rows, columns=["word", "uses", "old", "new"])


def _splits(encoder: Encoder, words: list[tuple[str, str]]) -> list[tuple[list[str], list[str]]]:
    """For each word, its entries and what they spell."""
    if not words:
        return []
    lead, tokens = encoder.encode(_LEAD), encoder.token_strings
    encoded = encoder.encode_batch([signs or f"{_LEAD} {letters}" for letters, signs in words])
    spelt = {i: encoder.entry(i).text for i in set(encoded.ids.tolist())}
    rows = (
        ids[len(lead) :] if letters and ids[: len(lead)] == lead else ids
        for (letters, _), ids in zip(words, encoded.tolist(), strict=True)
    )
    return [([tokens[i] for i in ids], [spelt[i] for i in ids]) for ids in rows]
