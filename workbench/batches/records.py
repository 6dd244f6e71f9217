"""The chosen columns of one source, read together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from workbench.batches.labels import class_name
from workbench.errors import CorpusError, SettingError, notify
from workbench.text.corpus import open_parts
from workbench.text.options import listed, option
from workbench.text.reading.plain import PlainText
from workbench.text.sources import Input, Source
from workbench.text.tables.conll import WORD_NAMES
from workbench.text.tables.lists import (
    AbbreviatedListError,
    Joined,
    is_conversation,
    is_list_of_strings,
    items_of,
    joined,
)
from workbench.text.tables.table import Table

# In a table with a row for each word, one of these says where a sentence begins.
_SENTENCE_NAMES = (
    "sentence #",
    "sentence_id",
    "sentence id",
    "sentence_idx",
    "sent_id",
    "sentence",
)


class Record(NamedTuple):
    text: str
    pair: str
    label: str
    split: str
    # With a tag column: the words, each with its tag, which is empty if it has none.
    words: Sequence[str] = ()
    tags: Sequence[str] = ()


@dataclass(frozen=True)
class _Columns:
    """Their places in a table. One that is not there has the place -1, and reads as empty."""

    table: Table
    text: int
    pair: int
    label: int
    split: int
    sentence: int | None
    # The text columns that hold lists of words.
    listed: list[int]
    class_names: list[str]


class RecordFile:
    """`others` names the pair, label and split columns. One that is not named reads as empty.

    A validation or test file has the `main` one's columns, but may lack the labels.
    """

    def __init__(
        self,
        source: Source,
        column: str | None,
        others: Sequence[str | None],
        *,
        tagged: bool = False,
        main: "RecordFile | None" = None,
    ) -> None:
        self.source, self.name, self.column = source, Input(source).name, column
        self._tagged, self._main = tagged, main
        self._parts: list[PlainText | _Columns] = []
        named = column or next(filter(None, others), None)
        for part in open_parts([source], named):
            if isinstance(part, Table):
                self._parts.append(self._columns(part, others))
            elif any(others):
                raise SettingError(
                    f"{part.source.name!r} is plain text, with no column {named!r:.60}.",
                    "Give only tables.",
                )
            elif isinstance(part, PlainText):
                self._parts.append(part)

    @property
    def class_names(self) -> list[str]:
        """Those that its files declare, in the order of their numbers."""
        declared = (part.class_names for part in self._parts if isinstance(part, _Columns))
        return list(dict.fromkeys(chain.from_iterable(declared)))

    @property
    def is_conll(self) -> bool:
        return all(
            isinstance(p, _Columns) and p.table.reading.format == "conll" for p in self._parts
        )

    def _columns(self, table: Table, others: Sequence[str | None]) -> _Columns:
        pair_name, label_name, split_name = others
        if self._main and label_name and table.find(label_name) is None:
            table.find_all_columns()
            if table.find(label_name) is None:
                notify(
                    f"{table.name!r} has no column {label_name!r:.60}, only "
                    f"{listed(table.columns, 8)}, so its rows have no label."
                )
                label_name = None
        pair, label, split = (
            table.text_column(name) if name else -1 for name in (pair_name, label_name, split_name)
        )
        word = _first_found(table, WORD_NAMES) if self._tagged and self.column is None else None
        # A table may have the raw sentence beside its words, and the tags go with the words.
        name = self.column if word in (None, label) else table.columns[word or 0]
        text = table.text_column(name, besides=(label, split))
        if self.column is None and text == pair:
            raise SettingError(
                f"The column {table.columns[text]!r:.60} holds each pair's second text.",
                "Name the column of the first text too.",
            )
        self.column = table.columns[text]
        if text in (label, split):
            raise SettingError(
                f"The column {self.column!r:.60} cannot hold both the text and its labels or "
                "splits.",
                "Name another column for the text.",
            )
        lists = [place for place in (text, pair) if place >= 0 and self._has_words(table, place)]
        sentence = _first_found(table, _SENTENCE_NAMES) if self._tagged else None
        if sentence in (None, text, label) or lists or not _is_by_word(table, text):
            sentence = None
        if sentence is not None:
            notify(f"Joining the words of {table.name!r} by {table.columns[sentence]!r:.60}.")
        names = table.class_names(label) if label >= 0 else []
        names = names or (self._main.class_names if self._main else [])
        return _Columns(table, text, pair, label, split, sentence, lists, names)

    def _has_words(self, table: Table, place: int) -> bool:
        """Whether the column holds lists of words. One of conversations is refused."""
        first, column = table.first_cells(place), f"{table.columns[place]!r:.60} of {table.name!r}"
        if first and all(map(is_conversation, first)):
            raise CorpusError(
                f"The column {column} holds chat messages, whose brackets and keys would be "
                "encoded as text.",
                "Write each conversation as one string, with the model's chat "
                "template, and give that column.",
            )
        has_words = bool(first) and all(map(is_list_of_strings, first))
        if has_words and not self._tagged:
            notify(f"The column {column} holds lists, so each row's items are joined by spaces.")
        return has_words

    def __iter__(self) -> Iterator[Record]:
        for part in self._parts:
            if isinstance(part, PlainText):
                yield from (Record(document, "", "", "") for document in part)
                continue
            rows = part.table if part.sentence is None else _sentences(part, part.sentence)
            for number, cells in enumerate(rows, 1):
                cells.append("")
                try:
                    record = _tagged(part, cells) if self._tagged else _labelled(part, cells)
                except (AbbreviatedListError, _RowError) as error:
                    raise CorpusError(f"Row {number} of {part.table.name!r} {error}") from None
                yield record


class _RowError(Exception):
    """Its message follows the row's number."""


def _first_found(table: Table, names: Sequence[str]) -> int | None:
    return next((place for place in map(table.find, names) if place is not None), None)


def _is_by_word(table: Table, text: int) -> bool:
    return all(len(cell.split()) == 1 for cell in table.first_cells(text))


def _sentences(part: _Columns, sentence: int) -> Iterator[list[str]]:
    """A sentence's id may be on all of its rows, or only on the first."""

    def merged(rows: list[list[str]]) -> list[str]:
        cells = list(rows[0])
        for place in {part.text, part.label} - {-1}:
            cells[place] = joined([row[place] for row in rows])
        return cells

    rows: list[list[str]] = []
    for row in part.table:
        if rows and row[sentence] not in ("", rows[0][sentence]):
            yield merged(rows)
            rows = []
        rows.append(row)
    if rows:
        yield merged(rows)


def _labelled(part: _Columns, cells: list[str]) -> Record:
    for place in part.listed:
        if (items := items_of(cells[place])) is not None:
            cells[place] = " ".join(items)
    cell = cells[part.label]
    if isinstance(cell, Joined):
        raise _RowError(
            "is a sentence, with a tag for each word. Give its column as the tag column, or for a "
            f"row for each line, give {option('format', 'tsv')}."
        )
    label = cell.strip()
    if label.startswith("[") and (items := items_of(label)) is not None:
        if items[1:]:
            raise _RowError(
                f"has a list of {len(items)} labels, where one class is needed. If they are its "
                "words' tags, give their column as the tag column. Otherwise keep one a row."
            )
        label = "".join(items).strip()
    return Record(str(cells[part.text]), cells[part.pair], _named(label, part), cells[part.split])


def _tagged(part: _Columns, cells: list[str]) -> Record:
    text, cell = cells[part.text], cells[part.label]
    tags = items_of(cell, bare_words=True)
    # A sentence may be in brackets too, as "[ 1 ]" is, so something else must say "list".
    is_list = part.text in part.listed or isinstance(text, Joined)
    is_list = is_list or (
        tags is not None and (is_list_of_strings(text) or not text.startswith(("[ ", "(")))
    )
    # Spark writes [EU, rejects], with no quotes.
    bare = tags is not None and ", " in text and ", " in cell
    words = items_of(text, bare_words=bare) if is_list else None
    text, words = (text, text.split()) if words is None else (" ".join(words), words)
    tags = (cell.split() if tags is None else tags) or [""] * len(words)
    if len(words) != len(tags):
        raise _RowError(
            f"has {len(words)} words and {len(tags)} tags. Give one tag for each word, "
            "as two lists or with white space between them."
        )
    tags = [_named(tag.strip(), part) for tag in tags]
    return Record(text, "", " ".join(tags).strip(), cells[part.split], words, tags)


def _named(label: str, part: _Columns) -> str:
    name = class_name(label, part.class_names) if part.class_names else label
    if name is None:
        raise _RowError(
            f"has the label {label!r:.40}, but only {len(part.class_names)} classes are declared. "
            "Mend the label, or the list of classes."
        )
    return name
