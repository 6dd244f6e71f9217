"""One writer for each array format, with the lines that load what it wrote. None uses pickle."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np

from workbench.batches.padding import Arrays

_PARQUET_GROUP_CELLS = 1 << 18
_PANDAS = "import numpy as np\nimport pandas as pd\n\n"


@dataclass(frozen=True)
class ArrayFormat:
    # Given the batches, and whether their widths differ.
    write: Callable[[BinaryIO, Iterable[Arrays], bool], None]
    # Whether it holds only a few batches in memory at a time.
    streams: bool
    # Python that reads the file named by {path}, into `data` or, if it streams, into `table`.
    loader: str

    def load_lines(self, path: str, *, ragged: bool, batches: int) -> str:
        """Python that sets `data` to the arrays by name or, if ragged, `batches` to a list."""
        lines = [self.loader.format(path=repr(path))]
        if self.streams and ragged:
            lines += [
                "batches = [",
                '    {name: np.array(rows[name].tolist()) for name in rows if name != "batch"}',
                '    for _, rows in table.groupby("batch")',
                "]",
            ]
        elif self.streams:
            lines += [
                'data = {name: np.array(table[name].tolist()) for name in table if name != "batch"}'
            ]
        elif ragged:
            lines += [
                'names = [key.removesuffix("_0") for key in data if key.endswith("_0")]',
                'batches = [{name: data[f"{name}_{i}"] for name in names} '
                f"for i in range({batches})]",
            ]
        return "\n".join(lines)


def _named(batches: Iterable[Arrays], ragged: bool) -> Arrays:
    """Batches of one width stack into one array. Others are kept apart, as `input_ids_0` and on."""
    held = list(batches)
    if ragged:
        return {
            f"{name}_{i}": array for i, batch in enumerate(held) for name, array in batch.items()
        }
    return {name: np.concatenate([batch.pop(name) for batch in held]) for name in list(held[0])}


def _write_npz(file: BinaryIO, batches: Iterable[Arrays], ragged: bool) -> None:
    np.savez_compressed(file, **dict[str, Any](_named(batches, ragged)))


def _write_safetensors(file: BinaryIO, batches: Iterable[Arrays], ragged: bool) -> None:
    from safetensors.numpy import save

    file.write(save(_named(batches, ragged)))


def _numbered(batches: Iterable[Arrays]) -> Iterator[Arrays]:
    for number, batch in enumerate(batches):
        yield batch | {"batch": np.full(len(batch["input_ids"]), number, np.int32)}


def _write_jsonl(file: BinaryIO, batches: Iterable[Arrays], ragged: bool) -> None:
    for batch in _numbered(batches):
        for values in zip(*(array.tolist() for array in batch.values()), strict=True):
            row = dict(zip(batch, values, strict=True))
            file.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")


def _write_parquet(file: BinaryIO, batches: Iterable[Arrays], ragged: bool) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(array: Any) -> Any:
        if array.ndim == 1:
            return pa.array(array)
        offsets = np.arange(len(array) + 1, dtype=np.int32) * array.shape[1]
        return pa.ListArray.from_arrays(offsets, array.ravel())

    cells = 0

    def row_group(batch: Arrays) -> int:
        nonlocal cells
        cells += batch["input_ids"].size
        return int(cells // _PARQUET_GROUP_CELLS)

    tables = (
        pa.concat_tables(pa.table({name: column(a) for name, a in b.items()}) for b in group)
        for _, group in groupby(_numbered(batches), row_group)
    )
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


ARRAY_FORMATS = {
    ".npz": ArrayFormat(_write_npz, False, "import numpy as np\n\ndata = dict(np.load({path}))"),
    ".safetensors": ArrayFormat(
        _write_safetensors,
        False,
        "from safetensors.numpy import load_file\n\ndata = load_file({path})",
    ),
    ".parquet": ArrayFormat(_write_parquet, True, _PANDAS + "table = pd.read_parquet({path})"),
    ".jsonl": ArrayFormat(_write_jsonl, True, _PANDAS + "table = pd.read_json({path}, lines=True)"),
}
