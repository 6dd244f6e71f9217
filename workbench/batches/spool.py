"""Encoded rows parked on disk, so that their width is known before any is padded."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from workbench.batches.rows import Rows


class Spool:
    """Adds the parts to the end of `file`, and gives them back one at a time."""

    def __init__(self, file: BinaryIO, parts: Iterable[Rows]) -> None:
        self._file, self._start = file, file.tell()
        self._names: list[tuple[list[str], list[str]]] = []
        lengths = []
        for rows in parts:
            self._names.append((list(rows.by_token), list(rows.by_row)))
            lengths.append(rows.lengths.astype(np.int32))
            for array in (rows.lengths, *rows.by_token.values(), *rows.by_row.values()):
                np.save(file, array)
        self.lengths = np.concatenate(lengths)

    def __iter__(self) -> Iterator[Rows]:
        self._file.seek(self._start)
        for by_token, by_row in self._names:
            yield Rows(
                np.load(self._file),
                {name: np.load(self._file) for name in by_token},
                {name: np.load(self._file) for name in by_row},
            )
