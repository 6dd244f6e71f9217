"""The files of one shard, in each format. All numbers are little-endian."""

import struct
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from workbench.batches.shards.planner import Lengths
from workbench.batches.shards.rows import Sequences
from workbench.tokens import offsets_of

_MEGATRON_TYPES = {"uint16": 8, "int32": 4}


class BinWriter:
    """Bare ids. Conversations have their labels in a second file, as int32."""

    def __init__(self, file_with_suffix: Callable[[str], BinaryIO], dtype: str) -> None:
        self._file, self._dtype = file_with_suffix, np.dtype(dtype).newbyteorder("<")

    def write(self, sequences: Sequences) -> None:
        self._file(".bin").write(sequences.ids.astype(self._dtype).data)
        if sequences.labels is not None:
            self._file(".labels").write(sequences.labels.astype("<i4").data)

    def close(self) -> None:
        """Called once, even if writing has failed."""


class MegatronWriter(BinWriter):
    """Each document, or each row, is one sequence of the index."""

    def __init__(self, file_with_suffix: Callable[[str], BinaryIO], dtype: str) -> None:
        super().__init__(file_with_suffix, dtype)
        self._lengths: list[Lengths] = [np.zeros(0, np.int64)]

    def write(self, sequences: Sequences) -> None:
        super().write(sequences)
        self._lengths.append(sequences.lengths)

    def close(self) -> None:
        lengths, file = np.concatenate(self._lengths), self._file(".idx")
        count, code = len(lengths), _MEGATRON_TYPES[self._dtype.name]
        file.write(struct.pack("<9sQBQQ", b"MMIDIDX", 1, code, count, count + 1))
        file.write(lengths.astype("<i4").data)
        file.write((offsets_of(lengths)[:-1] * self._dtype.itemsize).astype("<i8").data)
        file.write(np.arange(count + 1, dtype="<i8").data)


class ParquetWriter(BinWriter):
    _writer: Any = None

    def write(self, sequences: Sequences) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        columns = {
            "input_ids": sequences.ids,
            "position_ids": sequences.position_ids,
            "attention_mask": sequences.attention_mask,
            "labels": sequences.labels,
        }
        width = int(sequences.lengths[0])
        table = pa.table(
            {
                name: pa.FixedSizeListArray.from_arrays(values, width)
                for name, values in columns.items()
                if values is not None
            }
        )
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._file(".parquet"), table.schema)
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


WRITERS = {"bin": BinWriter, "megatron": MegatronWriter, "parquet": ParquetWriter}
