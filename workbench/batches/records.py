"""The chosen columns of one source, read together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.errors import SettingError
from workbench.text.corpus import open_parts
from workbench.text.plain import PlainText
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
        self.source, self.name, self.column = source, Input(source).name, column
        self._parts: list[PlainText | tuple[Table, list[int]]] = []
        named = column or next(filter(None, others), None)
        for part in open_parts([source], named):
            if isinstance(part, Table):
                self._parts.append((part, self._places(part, others)))
            elif any(others):
                raise SettingError(
                    f"{part.source.name!r} is plain text, with no column {named!r:.60}. "
                    "Give only tables."
                )
            elif isinstance(part, PlainText):
                self._parts.append(part)

    def _places(self, table: Table, others: Sequence[str | None]) -> list[int]:
        places = [table.text_column(name) if name else -1 for name in others]
        text = table.text_column(self.column)
        if self.column is None and text == places[0]:
            raise SettingError(
                f"The column {table.columns[text]!r:.60} holds each pair's second text. "
                "Name the column of the first text too."
            )
        self.column = table.columns[text]
        if text in places[1:]:
            raise SettingError(
                f"The column {self.column!r:.60} cannot hold both the text and its labels or "
                "splits. Name another column for the text."
            )
        return [text, *places]

    def __iter__(self) -> Iterator[Record]:
        for part in self._parts:
            if isinstance(part, PlainText):
                yield from (Record(document, "", "", "") for document in part)
                continue
            table, (text, pair, label, split) = part
            for cells in table:
                cells.append("")
                yield Record(cells[text], cells[pair], cells[label].strip(), cells[split])
