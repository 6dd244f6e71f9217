"""Parquet files, a few rows at a time. A field inside another is the column `outer.inner`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import CorpusError
from workbench.text.options import Reading, listed
from workbench.text.reading.decompression import refusing_damage
from workbench.text.reading.lines import too_long
from workbench.text.sources import Input
from workbench.text.tables.parquet_batches import Batches, check_size
from workbench.text.tables.parquet_sizes import cell_sizes, leaf_types
from workbench.text.tables.rows import RowReader, cell_text

# A batch may hold its repeats folded, so it is written out a slice at a time.
_SLICE_BYTES = 1 << 20
_MOST_CHARACTER_BYTES = 4


class _NotTextError(CorpusError):
    pass


class ParquetRows(RowReader):
    def __init__(self, source: Input) -> None:
        self._source = source
        with self._opened() as stream:
            file = pq.ParquetFile(stream)
            self._metadata = file.metadata
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_size(self._source, sum(group.total_byte_size for group in groups))
            schema = file.schema_arrow
            self._hub_metadata = (schema.metadata or {}).get(b"huggingface", b"{}")
            # The column of the file from which each of ours comes, and each innermost one.
            fields = [(inner, field.name) for field in schema for inner in _fields(field)]
            self._outer = {inner.name: outer for inner, outer in fields}
            self._kinds = {inner.name: inner.type for inner, _ in fields}
            self._leaf_owners = [field.name for field in schema for _ in leaf_types(field.type)]
        if binary := [name for name in self._outer if self._is_binary(name)]:
            source.notify(
                f"binary {binary}",
                f"Left out what is not text in {source.name!r}: the column {listed(binary)}.",
            )
        columns = tuple(name for name in self._outer if name not in binary)
        if not columns:
            raise CorpusError(f"{source.name!r} has no column of text.", "Give a table that has.")
        self.reading = Reading(name=source.name, format="parquet", columns=columns)

    def __iter__(self) -> Iterator[list[str]]:
        for columns in self._slices(self.reading.columns):
            yield from map(list, zip(*columns, strict=True))

    def cells(self, index: int) -> Iterator[str]:
        return chain.from_iterable(c for (c,) in self._slices([self.reading.columns[index]]))

    def holds_lists(self, index: int) -> bool:
        return bool(self._kinds[self.reading.columns[index]].num_fields)

    def class_names(self, index: int) -> list[str]:
        """Those of a ClassLabel, or a list of them, as the datasets library records it."""
        column = self.reading.columns[index]
        if not all(map(pa.types.is_integer, leaf_types(self._kinds[column]))):
            return []
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            feature = json.loads(self._hub_metadata)["info"]["features"]
            for key in [column] if column in feature else column.split("."):
                feature = feature[key]
            while isinstance(feature, list) or "feature" in feature:
                feature = feature[0] if isinstance(feature, list) else feature["feature"]
            names = [str(name).encode().decode() for name in feature["names"]]
            if feature["_type"] == "ClassLabel" and len(set(names) - {""}) == len(names):
                return names
        return []

    def _is_binary(self, name: str) -> bool:
        """Bytes may be images or sound, but some writers also store text as bytes."""
        if any("binary" in str(kind) for kind in leaf_types(self._kinds[name])):
            try:
                next(self._slices([name]), None)
            except _NotTextError:
                return True
        return False

    def _slices(self, names: Sequence[str]) -> Iterator[list[list[str]]]:
        outer = {self._outer[name] for name in names}
        places = [place for place, owner in enumerate(self._leaf_owners) if owner in outer]
        size = rows = 0
        longest = _MOST_CHARACTER_BYTES * (self._source.limits.document_characters + 1)
        with self._opened() as stream:
            for batch in filter(len, Batches(self._source, stream, self._metadata, places)):
                batch.validate(full=True)
                table = _flat(pa.Table.from_batches([batch]))
                columns = [table.column(name).chunk(0) for name in names]
                sizes = np.array([cell_sizes(column) for column in columns])
                check_size(self._source, size := size + int(sizes.sum()))
                if (over := (sizes > longest).any(axis=0)).any():
                    raise too_long(self._source, rows + int(over.argmax()) + 1, "Row")
                ends, start = np.cumsum(sizes.sum(axis=0)), 0
                while start < len(batch):
                    count = int(ends.searchsorted(ends[start] + _SLICE_BYTES)) - start
                    yield [self._texts(n, table[n].slice(start, count).chunk(0)) for n in names]
                    start += count
                rows += len(batch)

    def _texts(self, name: str, column: Any) -> list[str]:
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if pa.types.is_float32(column.type):
            # Widened as it is, 0.1 would read as 0.10000000149011612.
            column = column.cast(pa.string()).cast(pa.float64())
        try:
            return list(map(cell_text, column.to_pylist()))
        except UnicodeDecodeError:
            raise _NotTextError(
                f"The column {name!r:.60} of {self._source.name!r} has bytes that are not UTF-8.",
                "Save it as strings, or drop it.",
            ) from None

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        source = self._source
        with source.open_seekable() as stream, refusing_damage(source.name, "a Parquet file"):
            yield stream


def _fields(field: Any) -> list[Any]:
    if not pa.types.is_struct(field.type):
        return [field]
    return [found for inner in field.flatten() for found in _fields(inner)]


def _flat(table: Any) -> Any:
    while (flatter := table.flatten()).schema != table.schema:
        table = flatter
    return table
