"""Documents in batches, and their ids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.batches.shards.rows import Sequences
from workbench.text.blocks import Block, blocks_of, pack
from workbench.tokens import Encoder


@dataclass(frozen=True)
class Batch:
    block: Block

    def between(self, start: int, end: int) -> "Batch":
        return Batch(pack(self.block.texts[start:end]))


def batches_of(items: Iterable[Any]) -> Iterator[Batch]:
    return map(Batch, blocks_of(items))


def encoded(encoder: Encoder, batch: Batch, end_id: int, learn_from: str | None) -> Sequences:
    rows = encoder.encode_batch(batch.block.texts)
    return Sequences(np.insert(rows.ids, rows.offsets[1:], end_id), rows.lengths + 1)
