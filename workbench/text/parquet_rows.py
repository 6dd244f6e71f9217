"""Parquet files, a few rows at a time. A field inside another is the column `outer.inner`."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from workbench.text.options import Reading
from workbench.text.packing import check_unpacked, refusing_damage
from workbench.text.rows import Rows, cell_text
from workbench.text.sources import Input

_BATCH_ROWS = 256


class ParquetRows(Rows):
    def __init__(self, source: Input) -> None:
        self._source = source
        with self._opened() as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self._check(sum(group.total_byte_size for group in groups))
            empty = file.schema_arrow.empty_table()
            # The column of the file from which each of ours comes.
            self._outer = {
                inner: name
                for place, name in enumerate(empty.column_names)
                for inner in _flat(empty.select([place])).column_names
            }
        self.reading = Reading(name=source.name, format="parquet", columns=tuple(self._outer))

    def __iter__(self) -> Iterator[list[str]]:
        for columns in self._batches(list(self._outer)):
            yield from map(list, zip(*columns, strict=True))

    def cells(self, index: int) -> Iterator[str]:
        return chain.from_iterable(c for (c,) in self._batches([self.reading.columns[index]]))

    def _batches(self, names: list[str]) -> Iterator[list[list[str]]]:
        import pyarrow as pa

        size = 0
        outer = list(dict.fromkeys(self._outer[name] for name in names))
        with self._opened() as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=outer, use_threads=False):
                # Repeated values are stored once, so the file's own figure can be far too low.
                self._check(size := size + batch.nbytes)
                batch.validate(full=True)
                table = _flat(pa.Table.from_batches([batch]))
                yield [_texts(table.column(name)) for name in names]

    def _check(self, size: int) -> None:
        check_unpacked(self._source.name, size, size, self._source.limits.unpacked_bytes)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        source = self._source
        with source.open_seekable() as stream, refusing_damage(source.name, "a Parquet file"):
            yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)


def _flat(table: Any) -> Any:
    while (flatter := table.flatten()).schema != table.schema:
        table = flatter
    return table


def _texts(column: Any) -> list[str]:
    import pyarrow as pa

    if pa.types.is_float32(column.type):
        # Widened as it is, 0.1 would read as 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    return list(map(cell_text, column.to_pylist()))
