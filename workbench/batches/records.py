"""The chosen columns of one file, read together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.errors import SettingError
from workbench.text.corpus import is_table, read_corpus
from workbench.text.sources import Input, Source
from workbench.text.tables import Table


class Record(NamedTuple):
    text: str
    pair: str
    label: str
    split: str


class RecordFile:
    """`others` names the pair, label and split columns. One that is not named reads as empty."""

    def __init__(self, source: Source, column: str | None, others: Sequence[str | None]) -> None:
        file = Input(source)
        self.source, self.name, self.column = source, file.name, column
        self._table = None
        # A pipe has no extension, so naming a column makes it a table. read_corpus refuses JSON.
        is_json = file.name.lower().endswith((".json", ".jsonl", ".ndjson"))
        if is_json or not (is_table(file) or column or any(others)):
            self._lines = read_corpus(source)
            return
        table = self._table = Table(file.repeatable())
        places = [table.text_column(name) if name else -1 for name in others]
        text = table.text_column(column)
        self.column, self._places = table.columns[text], [text, *places]
        if text in places[1:]:
            raise SettingError(
                f"The column {self.column!r:.60} cannot hold both the text and its labels or "
                "splits. Name another column for the text."
            )

    def __iter__(self) -> Iterator[Record]:
        if self._table is None:
            yield from (Record(line, "", "", "") for line in self._lines)
            return
        text, pair, label, split = self._places
        for cells in self._table:
            cells.append("")
            yield Record(cells[text], cells[pair], cells[label].strip(), cells[split])
