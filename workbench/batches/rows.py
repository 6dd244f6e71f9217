"""Rows of ids with their special tokens, cut to length but not yet padded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from workbench.tokens import offsets_of

Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Rows:
    lengths: NDArray[np.int64]
    # Arrays with a value for each token, the rows end to end: `input_ids` and others.
    by_token: dict[str, Integers]
    # Arrays with a value for each row: `source_row` and others.
    by_row: dict[str, Integers] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, chosen: Integers) -> Rows:
        places = runs(offsets_of(self.lengths)[chosen], self.lengths[chosen])
        return Rows(
            self.lengths[chosen],
            {name: values[places] for name, values in self.by_token.items()},
            {name: values[chosen] for name, values in self.by_row.items()},
        )

    def cut(self, size: int) -> list[Rows]:
        """Into runs of `size` rows, and a last one with the rest."""
        offsets = offsets_of(self.lengths)
        bounds = [(low, min(low + size, len(self))) for low in range(0, len(self), size)]
        return [
            Rows(
                self.lengths[low:high],
                {name: v[offsets[low] : offsets[high]] for name, v in self.by_token.items()},
                {name: values[low:high] for name, values in self.by_row.items()},
            )
            for low, high in bounds
        ]

    def by_length(self) -> Rows:
        return self.take(np.argsort(self.lengths, kind="stable"))

    @staticmethod
    def join(parts: Sequence[Rows]) -> Rows:
        first = parts[0]
        return Rows(
            np.concatenate([part.lengths for part in parts]),
            {name: np.concatenate([p.by_token[name] for p in parts]) for name in first.by_token},
            {name: np.concatenate([p.by_row[name] for p in parts]) for name in first.by_row},
        )


def runs(starts: Integers, lengths: Integers) -> NDArray[np.int64]:
    """The ranges from each start, of each length, end to end."""
    offsets = offsets_of(lengths)
    places: NDArray[np.int64] = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return places
