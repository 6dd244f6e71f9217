"""Joining the rows of a table that has one for each word."""

from collections.abc import Collection, Iterator, Sequence

from workbench.errors import CorpusError, notify
from workbench.text.options import listed
from workbench.text.tables.lists import joined
from workbench.text.tables.table import Table

_SENTENCE_NAMES = (
    "sentence #",
    "sentence_id",
    "sentence id",
    "sentence_idx",
    "sent_id",
    "sentence",
)
# Sentences may be numbered afresh within each of these.
_WHOLE_NAMES = [
    whole + ending
    for whole in ("doc", "document", "file", "article", "paragraph", "para", "part", "chapter")
    for ending in ("", "_id", " id", "id", "_idx", " #", "_no", "_num", "_name", "name")
]


def sentence_columns(table: Table, text: int, label: int, split: int) -> list[int]:
    """Those that together name a sentence, its own id last. Empty unless rows are words."""

    def found(names: Sequence[str]) -> list[int]:
        return [p for p in map(table.find, names) if p is not None and p not in (text, label)]

    ids = found(_SENTENCE_NAMES)
    if not ids or any(len(cell.split()) != 1 for cell in table.first_cells(text)):
        return []
    places = [*found(_WHOLE_NAMES), *([split] if split >= 0 else []), ids[0]]
    notify(f"Joining the words of {table.name!r} by {listed([table.columns[p] for p in places])}.")
    return places


def sentences_of(table: Table, ids: Sequence[int], by_word: Collection[int]) -> Iterator[list[str]]:
    """An id may be on all of its rows, or only on the first. `by_word` are the columns to join."""

    def merged(rows: list[list[str]]) -> list[str]:
        cells = list(rows[0])
        for place in by_word:
            cells[place] = joined([row[place] for row in rows])
        return cells

    name = table.columns[ids[-1]]
    rows: list[list[str]] = []
    current, ended = ("",) * len(ids), set()
    for number, row in enumerate(table, 1):
        key = tuple(row[place] or before for place, before in zip(ids, current, strict=True))
        if rows and key != current:
            yield merged(rows)
            # A column may hold the sentence itself, and the same one may well be said twice.
            if name.casefold() != "sentence" or current[-1].isdigit():
                ended.add(current)
            rows = []
        if key in ended:
            raise CorpusError(
                f"Row {number} of {table.name!r} returns to {key[-1]!r:.40} in {name!r:.60}, "
                "after other sentences.",
                "Put each sentence's rows together, or if the ids start again in each document, "
                "add a column 'doc_id'.",
            )
        current = key
        rows.append(row)
    if rows:
        yield merged(rows)
