"""What differs between two tokenizers: entries, ids, settings, and the splits of a corpus."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
import regex

from workbench.analysis.compare.document_diff import changed_documents, probes_for
from workbench.analysis.compare.settings_diff import changed_settings
from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.catalog.loading import as_encoder
from workbench.explaining.wording import readable_entry
from workbench.tokens import Encoder
from workbench.wording import counted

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
    # For the tables that are made on first use, which the preview of an edit does not need.
    _old: Encoder = field(repr=False)
    _new: Encoder = field(repr=False)
    _corpus: Sequence[str] = field(repr=False)

    @cached_property
    def documents(self) -> pd.DataFrame:
        """A row for each document whose ids differ, or with no corpus for each such probe.

        It has the `document`'s index and `text`, the index of the first `token` that differs, an
        `excerpt` round that, and from there a few entries (`old`, `new`) and their ids.
        """
        return changed_documents(self._old, self._new, self._texts)

    @cached_property
    def settings(self) -> pd.DataFrame:
        """`setting`, and its value in `old` and `new` as short text."""
        return changed_settings(self._old, self._new)

    @property
    def compared_documents(self) -> int:
        return len(self._texts)

    @property
    def on_probes(self) -> bool:
        return not self._corpus

    @property
    def differs(self) -> bool:
        tables = ("added", "removed", "moved", "words", "settings", "documents")
        return any(len(getattr(self, name)) for name in tables)

    @property
    def verdict(self) -> str:
        texts = counted(self.compared_documents, "probe" if self.on_probes else "document")
        if not self.differs:
            return f"No difference: the same entries and settings, and the same ids on {texts}."
        settings = ", ".join(self.settings["setting"]) or "none"
        return f"Other ids on {len(self.documents):,} of {texts}. Settings that differ: {settings}."

    def readable(self, table: pd.DataFrame) -> pd.DataFrame:
        """Rows of one of its tables, with a byte-level vocabulary's entries as text."""
        old, new = self._readers
        if "old_id" in table or "new_id" in table:
            return table.assign(token=table["token"].map(old if "old_id" in table else new))
        if "setting" in table:
            return table
        return table.assign(
            old=table["old"].map(lambda tokens: list(map(old, tokens))),
            new=table["new"].map(lambda tokens: list(map(new, tokens))),
        )

    @cached_property
    def _readers(self) -> tuple[Callable[[str], str], Callable[[str], str]]:
        return _entry_reader(self._old), _entry_reader(self._new)

    @cached_property
    def _texts(self) -> Sequence[str]:
        return self._corpus or probes_for(self._old, self._new)

    @property
    def summary(self) -> str:
        entries = (
            f"Entries: {len(self.added):,} added, {len(self.removed):,} removed, "
            f"{len(self.moved):,} moved, {self.unmoved:,} with the same id."
        )
        words = f" Words split differently: {len(self.words):,} of {self.distinct_words:,}."
        return entries + (words if self.distinct_words else "")


def diff(old: Any, new: Any, texts: Iterable[str] | Documents | None = ()) -> Diff:
    """Entries are matched by their spelling, and splits by the text that their pieces spell."""
    first, second = as_encoder(old), as_encoder(new)
    before, after = first.token_strings, second.token_strings
    new_ids = _matched(before, after)
    taken = set(new_ids.values())
    corpus = documents_of(() if texts is None else texts)
    uses = _word_uses(corpus)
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
        first,
        second,
        corpus.texts,
    )


def _entry_reader(encoder: Encoder) -> Callable[[str], str]:
    ids = {token: i for i, token in enumerate(encoder.token_strings)}
    return lambda token: readable_entry(encoder, ids[token], token)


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
