"""What differs between two tokenizers: tokens, ids, settings, and the splits of a corpus."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import regex
from rapidfuzz.distance import Postfix, Prefix

from workbench.analysis.compare.settings_diff import changed_settings, format_of
from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.errors import VocabularyError
from workbench.explaining.wording import readable_entry
from workbench.report import Code, Report, Reported, Section, Table, Tokens, Tone, quoted
from workbench.subword.schemes.unicode import UNICODE, exported_name
from workbench.text.blocks import blocks_of
from workbench.tokenizers import bytelevel
from workbench.tokenizers.capabilities import GreedyVocabulary, offering
from workbench.tokenizers.loading import as_encoder
from workbench.tokenizers.trial_texts import export_texts, trial_texts
from workbench.tokens import Encoder, Splits
from workbench.wording import counted

_DOCUMENT_COLUMNS = ["document", "text", "token", "excerpt", "old", "new", "old_ids", "new_ids"]
_SHOWN_TOKENS = 6
_CHARACTERS_BEFORE, _CHARACTERS_AFTER = 15, 25
# Pre-tokenizers tend to differ on these: digits after spaces, contractions, indents and line ends.
_PROBES = (
    "x =  10",
    "It's 1,234,567.89, and I'LL say they've paid.",
    "def f(a_b):\r\n\tif a_b:\n        return {'k': [1, 2]}  # done\n\n\n",
    "camelCaseName HTTPServer https://example.org/a?b=1",
)
_WORD = regex.compile(r"([\p{L}\p{N}][\p{L}\p{M}\p{N}]*)|([^\s\p{L}\p{N}]+)")
_HIGH_BYTE = regex.compile("<0x([89A-F][0-9A-F])>")
# Many tokenizers split a word differently after a space, which is where most words occur.
_LEAD = "0"
TOKEN_TABLES = ("words", "added", "removed", "moved")
_FIRST_DOCUMENTS, _FIRST_ROWS = 5, 20
# A word can be megabytes long, so a cell has at most this many characters, or tokens.
_LONGEST_CELL, _MOST_IN_CELL = 200, 40
_HEADINGS = {
    "token": "Token",
    "old_id": "Old id",
    "new_id": "New id",
    "word": "Word",
    "uses": "Uses",
    "setting": "Setting",
    "old": "Old",
    "new": "New",
    "document": "Document",
    "excerpt": "Where it first differs",
    "old_ids": "Old ids",
    "new_ids": "New ids",
}


@dataclass(frozen=True, eq=False)
class Diff(Reported):
    # These have the column `token`, with `new_id`, `old_id` or both.
    added: pd.DataFrame
    removed: pd.DataFrame
    moved: pd.DataFrame
    # The number of tokens that keep their id.
    unmoved: int
    # `word`, `uses`, and its tokens as lists in `old` and `new`. The most common come first.
    words: pd.DataFrame
    distinct_words: int
    # `documents` and `settings` are slow and an edit's preview skips them, so they are lazy.
    _old: Encoder = field(repr=False)
    _new: Encoder = field(repr=False)
    _corpus: Sequence[str] = field(repr=False)

    @cached_property
    def documents(self) -> pd.DataFrame:
        """A row for each document whose ids differ, or for each test text if there is no corpus.

        It has the `document`'s index and `text`, the index of the first `token` that differs, an
        `excerpt` around that, and from there a few tokens (`old`, `new`) and their ids.
        """
        return _changed_documents(*_reading_alike(self._old, self._new), self._texts)

    @cached_property
    def settings(self) -> pd.DataFrame:
        """`setting`, and its value in `old` and `new` as short text.

        What only one of two formats can hold is listed only if it may explain different ids.
        """
        return changed_settings(self._old, self._new, every=bool(len(self.documents)))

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
        total = counted(self.compared_documents, "test text" if self.on_probes else "document")
        if not self.differs:
            return f"The tokenizers have the same vocabulary, settings and ids on {total}."
        if len(self.documents):
            return f"The ids differ on {len(self.documents):,} of {total}."
        what = "settings" if len(self.settings) else "tokens"
        return f"The ids are the same on {total}, but some {what} differ."

    @property
    def summary(self) -> str:
        summary = (
            f"Tokens: {len(self.added):,} added, {len(self.removed):,} removed, "
            f"{len(self.moved):,} with a new id, {self.unmoved:,} with the same id."
        )
        if self.distinct_words:
            summary += f" Words split differently: {len(self.words):,} of {self.distinct_words:,}."
        return summary

    def record(self) -> dict[str, Any]:
        tables = (*TOKEN_TABLES, "documents", "settings")
        return {
            "fingerprints": {"old": self._old.fingerprint, "new": self._new.fingerprint},
            "unmoved": self.unmoved,
            "distinct_words": self.distinct_words,
            "differs": self.differs,
            "compared_documents": self.compared_documents,
            "on_probes": self.on_probes,
            **{name: getattr(self, name).to_dict("records") for name in tables},
        }

    def report(self, title: str = "Diff") -> Report:
        documents = []
        for row in self.readable(self.documents.head(_FIRST_DOCUMENTS)).to_dict("records"):
            name = "Test text" if self.on_probes else f"Document {row['document'] + 1:,}"
            heading = f"{name}, from token {row['token'] + 1:,}: {quoted(row['excerpt'])}"
            sides = [[side, Tokens(row[side], row[f"{side}_ids"])] for side in ("old", "new")]
            documents.append(Section(heading, [Table(["", ""], sides, left=2)]))
        blocks = [*self.setting_sections(), *documents, *self.token_sections(_FIRST_ROWS)]
        tone: Tone = "warning" if self.differs else "good"
        return Report(title, self.verdict, blocks, self.summary, tone, self.record)

    def setting_sections(self) -> list[Section]:
        return [
            Section(f"Changed setting: {name}", [_both_values(name, old, new)])
            for name, old, new in self.settings.itertuples(index=False)
        ]

    def token_sections(self, most: int) -> list[Section]:
        """The first rows of the words and of the added, removed and moved tokens."""
        sections = []
        for name in TOKEN_TABLES:
            if count := len(getattr(self, name)):
                more = f", first {most} of {count:,}" if count > most else ""
                table = Table.of(self.shown(name, most), left=4 if name == "words" else 1)
                sections.append(Section(self.title(name) + more, [table]))
        return sections

    def title(self, name: str) -> str:
        if name == "moved":
            return "Moved to a new id"
        return "Test texts" if name == "documents" and self.on_probes else name.capitalize()

    def shown(self, name: str, most: int) -> pd.DataFrame:
        """The first rows of the table of that name, with headings and with text in quotes."""
        table = self.readable(getattr(self, name).head(most))
        if name == "documents":
            table = table.drop(columns=["text", "token"]).assign(document=table["document"] + 1)
        cells = {str(key): table[key].map(_cell) for key in table if key != "setting"}
        return table.assign(**cells).rename(columns=_HEADINGS)

    def readable(self, table: pd.DataFrame) -> pd.DataFrame:
        """Rows of one of its tables, with a byte-level vocabulary's tokens as text."""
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
        return _token_reader(self._old), _token_reader(self._new)

    @cached_property
    def _texts(self) -> Sequence[str]:
        return self._corpus or _test_texts(self._old, self._new)


def diff(old: Any, new: Any, texts: Iterable[str] | Documents | None = ()) -> Diff:
    """Compare two tokenizers' vocabularies, settings and ids, on `texts` or on built-in test texts.

        wb.diff(old, new).differs

    Tokens are matched by their bytes. Words are compared by the text that their tokens spell.
    """
    first, second = as_encoder(old), as_encoder(new)
    before, after = first.token_strings, second.token_strings
    is_ours = all(offering(each, GreedyVocabulary) for each in (first, second))
    new_ids = _matched(before, after) if is_ours else _matched(_bytes_of(first), _bytes_of(second))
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


def _both_values(name: str, old: str, new: str) -> Table | Code:
    if name != "chat templates":
        return Table(["", ""], [["old", old], ["new", new]], left=2)
    sides = (("-", old), ("+", new))
    return Code("\n".join(f"{s} {line}" for s, text in sides for line in text.split("\n")), "diff")


def _cell(value: object) -> object:
    """Quotes show white space, and stop a spreadsheet from reading a token as a formula."""
    if isinstance(value, list):
        shown = " ".join(str(_cell(each)) for each in value[:_MOST_IN_CELL])
        return shown + " …" if len(value) > _MOST_IN_CELL else shown
    if not isinstance(value, str):
        return value
    return quoted(value if len(value) <= _LONGEST_CELL else value[:_LONGEST_CELL] + "…")


def _token_reader(encoder: Encoder) -> Callable[[str], str]:
    ids = {token: i for i, token in enumerate(encoder.token_strings)}
    return lambda token: readable_entry(encoder, ids[token], token)


def _bytes_of(encoder: Encoder) -> list[bytes]:
    """What each token stands for, however its format spells that. Word marks are kept."""
    tokens = encoder.token_strings
    if (ours := offering(encoder, GreedyVocabulary)) and ours.scheme is UNICODE:
        tokens[: len(ours.symbols)] = map(exported_name, ours.symbols)
    # In our own export, ▁ ends a word and is no space.
    space = next(
        (t for t in "Ġ▁" if t in tokens and encoder.entry(tokens.index(t)).text == " "), " "
    )

    def content(id: int, token: str) -> bytes:
        if byte := _HIGH_BYTE.fullmatch(token):
            return bytes.fromhex(byte[1])
        # A token that was added to a byte-level vocabulary is spelled as it is.
        if space == "Ġ" and (token.isascii() or encoder.entry(id).text != token):
            return bytelevel.bytes_of(token)
        return token.replace(space, " ").encode(errors="surrogatepass")

    special = encoder.specials.ids
    return [
        encoder.entry(i).text.encode() if i in special else content(i, token)
        for i, token in enumerate(tokens)
    ]


def _reading_alike(old: Encoder, new: Encoder) -> tuple[Encoder, Encoder]:
    """Formats differ by design in whether they read a typed special token as one."""
    if format_of(old) == format_of(new) or old.recognises_specials == new.recognises_specials:
        return old, new
    return old.recognising_specials(False), new.recognising_specials(False)


def _matched(before: Sequence[Hashable], after: Sequence[Hashable]) -> dict[int, int]:
    """Map old ids to new ones. The map is one to one, even if a token occurs twice."""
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
    """Count the words. A word is a run of letters and digits, or a run of other symbols."""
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
    """For each word, its tokens and the text that they spell."""
    if not words:
        return []
    lead, tokens = encoder.encode(_LEAD), encoder.token_strings
    encoded = encoder.encode_batch([signs or f"{_LEAD} {letters}" for letters, signs in words])
    spelled = {i: encoder.entry(i).text for i in set(encoded.ids.tolist())}
    rows = (
        ids[len(lead) :] if letters and ids[: len(lead)] == lead else ids
        for (letters, _), ids in zip(words, encoded.tolist(), strict=True)
    )
    return [([tokens[i] for i in ids], [spelled[i] for i in ids]) for ids in rows]


def _test_texts(old: Encoder, new: Encoder) -> list[str]:
    """Fixed texts in many scripts, then texts made from each one's ordinary and special tokens."""
    # Between formats the internals are not compared, so every token and script is tried.
    choose = trial_texts if format_of(old) == format_of(new) else export_texts
    trials = [*choose(old, None).values(), *trial_texts(new, None).values()]
    return list(dict.fromkeys(chain(_PROBES, *trials)))


def _changed_documents(old: Encoder, new: Encoder, texts: Sequence[str]) -> pd.DataFrame:
    before, after = old.token_strings, new.token_strings
    rows: list[tuple[Any, ...]] = []
    first = 0
    for block in blocks_of(texts):
        splits = zip(block.texts, _split(old, block.texts), _split(new, block.texts), strict=True)
        for number, (text, one, other) in enumerate(splits, first):
            if one is None and other is None:
                continue
            (ours, starts), (theirs, _) = one or ([], []), other or ([], [])
            if one and other and ours == theirs:
                continue
            at, old_ids, new_ids = _first_difference(ours, theirs)
            place = starts[min(at, len(starts) - 1)] if starts else 0
            prepared = old.prepare(text)
            excerpt = prepared[max(place - _CHARACTERS_BEFORE, 0) : place + _CHARACTERS_AFTER]
            tokens = [before[i] for i in old_ids], [after[i] for i in new_ids]
            rows.append((number, text, at, excerpt, *tokens, old_ids, new_ids))
        first += len(block.texts)
    return pd.DataFrame(rows, columns=_DOCUMENT_COLUMNS)


def _split(encoder: Encoder, texts: Sequence[str]) -> list[tuple[list[int], list[int]] | None]:
    """Each text's ids and their starts. None if the tokenizer cannot encode it."""
    try:
        splits: Splits = encoder.split_batch(texts)
    except VocabularyError:
        if len(texts) == 1:
            return [None]
        return [_split(encoder, [text])[0] for text in texts]
    starts = np.split(splits.starts, splits.offsets[1:-1])
    return [(ids.tolist(), row.tolist()) for ids, row in zip(splits, starts, strict=True)]


def _first_difference(old: list[int], new: list[int]) -> tuple[int, list[int], list[int]]:
    """Where the ids first differ, and up to a few of the differing ids on each side."""
    at = Prefix.similarity(old, new)
    same = Postfix.similarity(old[at:], new[at:])
    ours, theirs = (ids[at : min(len(ids) - same, at + _SHOWN_TOKENS)] for ids in (old, new))
    return at, ours, theirs
