"""What every kind of edit shares: its steps, its corpus and the record of its parent."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from workbench.editing.request import EditRequest
from workbench.errors import SettingError
from workbench.origin import Origin, Progress
from workbench.text.training.holdout import held_out
from workbench.text.training.learned import Lines, hashes_of_texts, key_of, learned_by
from workbench.text.training.training_text import read_with_fingerprint
from workbench.tokenizers.layers import in_mode, layers_of
from workbench.tokens import Encoder


@dataclass(frozen=True, eq=False)
class Edited:
    encoder: Encoder
    # For each old id its new one, or -1 if the token is gone.
    id_map: NDArray[np.int32]


class Sizes(NamedTuple):
    """The furthest size that a corpus allows, and a function to reach any size up to it."""

    limit: int
    at: Callable[[int], "Editor"]


class Editor(Protocol):
    """A vocabulary during an edit. Each step returns a new editor."""

    def __len__(self) -> int: ...

    def changed(self, request: EditRequest) -> Self:
        """With the changes that need no corpus."""

    def check_size(self, size: int) -> None:
        """Refuse a size that no corpus would allow, where that saves a long wait."""

    def shrinking(self, corpus: list[str] | None, progress: Progress) -> Sizes: ...

    def extending(self, corpus: list[str], most: int, progress: Progress) -> Sizes: ...

    def finished(self, settings: Mapping[str, Any]) -> Edited: ...


class EditCorpus:
    """The text that an edit learns from."""

    def __init__(self, parent: Encoder, texts: Iterable[str]) -> None:
        read, fingerprint = read_with_fingerprint(texts)
        read = list(compress(read, ~still_held_out(parent, read, fingerprint)))
        self._parent, self._hashes = key_of(parent), hashes_of_texts(read)
        # After the text steps.
        self.texts = list(map(in_mode(parent, "train").prepare, read))

    def recorded_in(self, edited: Edited) -> Edited:
        """Record in a finished edit that it has learned from this text."""
        learned = edited.encoder.origin.learned
        learned.add(self._hashes)
        learned.ancestors += (self._parent,)
        return edited


def still_held_out(encoder: Encoder, texts: list[str], fingerprint: str) -> NDArray[np.bool_]:
    """The documents that training held out. An edit skips them too, so it can be graded."""
    learned = learned_by(encoder)
    if learned.corpus is None or learned.corpus.fingerprint != fingerprint:
        return np.zeros(len(texts), np.bool_)
    drawn = held_out(texts, learned.corpus.hold_out, learned.corpus.seed)
    return drawn & ~learned.flags(Lines(texts), fingerprint)


def recorded_counts(encoder: Encoder) -> tuple[int, ...]:
    if not encoder.origin.counts:
        raise SettingError(
            "This vocabulary does not record how often its tokens are used.", "Give a corpus."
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
        learned=learned_by(parent),
        **fields,
    )


def under_layers_of(old: Encoder, base: Encoder) -> Encoder:
    for layer in reversed(layers_of(old)):
        base = cast(Encoder, layer.over(base))
    return base
