"""What every kind of edit shares: its steps, its corpus and the record of its parent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from workbench.adapters.layers import in_mode, layers_of
from workbench.errors import SettingError
from workbench.origin import Origin, Progress
from workbench.text.training.holdout import held_out
from workbench.text.training.training_text import read_with_fingerprint
from workbench.tokens import Encoder


@dataclass(frozen=True, eq=False)
class Edited:
    encoder: Encoder
    # For each old id its new one, or -1 if the entry is gone.
    id_map: NDArray[np.int32]


class Sizes(NamedTuple):
    """What a corpus allows: the size furthest from the present one, and the way to any."""

    limit: int
    at: Callable[[int], "Editor"]


class Editor(Protocol):
    """A vocabulary part of the way through an edit. Each step gives a new one."""

    def __len__(self) -> int: ...

    def changed(
        self, remove: Sequence[int], words: Sequence[str], reserved: Sequence[str], add_bytes: bool
    ) -> Self: ...

    def check_size(self, size: int) -> None:
        """Refuse a size that no corpus would allow, where that saves a long wait."""

    def shrinking(self, corpus: list[str] | None, progress: Progress) -> Sizes: ...

    def extending(self, corpus: list[str], most: int, progress: Progress) -> Sizes: ...

    def finished(self, settings: Mapping[str, Any]) -> Edited: ...


def corpus_for(encoder: Encoder, texts: Iterable[str]) -> list[str]:
    """After the text steps. The result keeps its parent's held-out share, so that is left out."""
    read, fingerprint = read_with_fingerprint(texts)
    record = encoder.origin.corpus
    if record is not None and record.fingerprint == fingerprint:
        read = list(compress(read, ~held_out(read, record.hold_out, record.seed)))
    return list(map(in_mode(encoder, "train").prepare, read))


def recorded_counts(encoder: Encoder) -> tuple[int, ...]:
    if not encoder.origin.counts:
        raise SettingError(
            "This vocabulary does not record how often its entries are used.", "Give a corpus."
        )
    return encoder.origin.counts


def child_origin(parent: Encoder, settings: Mapping[str, Any], **fields: Any) -> Origin:
    old = parent.origin
    return Origin(
        algorithm=old.algorithm,
        settings=settings,
        corpus=old.corpus,
        source=old.source,
        revision=old.revision,
        parent=parent.fingerprint,
        ancestors=(*old.ancestors, old.parent) if old.parent else (),
        left_out=old.left_out,
        disagreements=old.disagreements,
        **fields,
    )


def under_layers_of(old: Encoder, base: Encoder) -> Encoder:
    for layer in reversed(layers_of(old)):
        base = cast(Encoder, layer.over(base))
    return base


def within(progress: Progress, start: float, end: float) -> Progress:
    """For a part of the work that reports from 0 to 1."""
    return lambda stage, done: progress(
        stage, None if done is None else start + done * (end - start)
    )
