"""A corpus in portions that can be read apart, on any machine. The files alone decide them."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from workbench.errors import CorpusError, collect_notices
from workbench.text.corpus import Column, Corpus
from workbench.text.reading.byte_ranges import ByteRange, byte_ranges
from workbench.text.reading.plain import PlainText
from workbench.text.sources import Input

# A fault before this position is worth reading up to, to name its line in the whole file.
_REREAD_BYTES = 10**9
_AT_ONCE = 256


@dataclass(frozen=True)
class FilePart:
    """A reader of documents, and the file or the range of one that it is to read."""

    reader: Iterable[Any]
    source: Input

    def __iter__(self) -> Iterator[Any]:
        source = self.source
        if isinstance(source, ByteRange):
            return chain.from_iterable(self._within(source))
        return iter(self.reader)

    def _within(self, lines: ByteRange) -> Iterator[list[Any]]:
        # The copy keeps all that was settled from the start of the file, such as the column.
        reader = deepcopy(self.reader, {id(lines.whole): lines})
        try:
            documents = iter(reader)
            while some := list(islice(documents, _AT_ONCE)):
                yield some
        except CorpusError:
            if 0 < lines.low < _REREAD_BYTES:
                with collect_notices():
                    for _ in self.reader:
                        pass
            raise


@dataclass(frozen=True)
class Portion:
    parts: tuple[FilePart, ...]
    # As stored, in bytes.
    size: int

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.parts)

    @property
    def sources(self) -> list[Input]:
        return [part.source for part in self.parts]


def portions_of(texts: object, size: int) -> list[Portion] | None:
    """None for text that does not come from files. Counts files are left out."""
    if not isinstance(texts, Corpus):
        return None
    parts: list[FilePart] = []
    for reader in texts.parts:
        if isinstance(reader, PlainText):
            parts += divided(reader, reader.source, size, by_line=reader.unit == "line")
        elif isinstance(reader, Column):
            table = reader.table
            parts += divided(reader, table.source, size, by_line=table.reading.format == "jsonl")
        else:
            return None
    return grouped(parts, size)


def divided(reader: Iterable[Any], source: Input, size: int, *, by_line: bool) -> list[FilePart]:
    ranges = byte_ranges(source, size) if by_line and source.size > size else []
    return [FilePart(reader, lines) for lines in ranges] or [FilePart(reader, source)]


def grouped(parts: Iterable[FilePart], size: int) -> list[Portion]:
    """Small files share a portion of up to `size` bytes."""
    portions, held, total = [], list[FilePart](), 0
    for part in parts:
        more = part.source.size
        if held and total + more > size:
            portions.append(Portion(tuple(held), total))
            held, total = [], 0
        held.append(part)
        total += more
    return [*portions, Portion(tuple(held), total)] if held else portions
