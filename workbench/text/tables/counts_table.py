"""Word counts that come as a table: in a workbook, under a title, or with other columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workbench.errors import CorpusError
from workbench.text.reading.word_counts import COUNT, COUNT_NAMES, WORD_NAMES, CountsFile
from workbench.text.sources import Input
from workbench.text.tables.headers import TEXT_NAMES
from workbench.text.tables.table import Table


@dataclass(frozen=True)
class CountsTable(CountsFile):
    table: Table
    word: int
    count: int

    @property
    def scheme(self) -> None:
        return None

    def __iter__(self) -> Iterator[tuple[str, int]]:
        for number, cells in enumerate(self.table, 1):
            word, found = cells[self.word], re.fullmatch(COUNT, cells[self.count])
            if not word or not found:
                raise CorpusError(
                    f"Row {number:,} of {self.source.name!r} has {word!r:.40} and "
                    f"{cells[self.count]!r:.40}.",
                    "In a table of word counts, each row needs a word "
                    "and a whole number, in digits alone.",
                )
            if count := int(found["count"]):
                yield word, count


def counts_in(table: Table, source: Input) -> CountsTable | None:
    """None unless its columns say that it holds counts, and not text."""
    word, count, text = (
        [place for name in names if (place := table.find(name)) is not None]
        for names in (WORD_NAMES, COUNT_NAMES, TEXT_NAMES)
    )
    return CountsTable(source, table, word[0], count[0]) if word and count and not text else None
