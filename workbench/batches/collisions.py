"""Distinct texts that end up with identical ids, so that no model can tell them apart.

Rows are compared by 64-bit hashes, so that neither their ids nor their texts need be held.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from workbench.batches.dataset import Dataset
from workbench.batches.rows import Integers
from workbench.batches.truncation import Lengths
from workbench.tokens import offsets_of

_EXAMPLES = 20
_TEXTS_AN_EXAMPLE = 4


@dataclass(frozen=True)
class Member:
    source_row: int
    text: str
    pair: str
    label: str
    split: str


@dataclass(frozen=True)
class Collision:
    labels_differ: bool
    # Whether a longer row would tell some of them apart.
    by_truncation: bool
    # The first few, each with a text or a label of its own.
    members: list[Member] = field(default_factory=list)


@dataclass(frozen=True)
class Collisions:
    # Sets of distinct texts that share their ids, and the distinct texts in all of them.
    groups: int
    texts: int
    # The groups whose labels differ. They come first among the examples.
    conflicts: int
    examples: list[Collision]


def id_hashes(ids: Integers, lengths: Lengths, salt: int = 0) -> Lengths:
    data, bounds = ids.tobytes(), (offsets_of(lengths) * ids.itemsize).tolist()
    return np.array([hash((salt, data[low:high])) for low, high in pairwise(bounds)], np.int64)


def find_collisions(dataset: Dataset, kept_ids: Lengths, whole_ids: Lengths) -> Collisions:
    """Given the hash of each row's ids, after the cut and before it."""
    _, group, sizes = np.unique(kept_ids, return_inverse=True, return_counts=True)
    if sizes.max() == 1:
        return Collisions(0, 0, 0, [])
    texts, labels = np.zeros((2, len(dataset)), np.int64)
    for row, record in enumerate(dataset.records()):
        label = record.label
        texts[row], labels[row] = hash((record.text, record.pair)), hash(label) if label else 0

    def distinct(values: Lengths) -> Lengths:
        counted = (sizes[group] > 1) & (values != 0)
        pairs = np.unique(np.column_stack([group, values])[counted], axis=0)
        return np.bincount(pairs[:, 0], minlength=len(sizes))

    text_counts, differ, cut = distinct(texts), distinct(labels) > 1, distinct(whole_ids) > 1
    # In the table's order, as hashes differ from run to run.
    found = list(dict.fromkeys(group[text_counts[group] > 1].tolist()))
    shown = sorted(found, key=lambda each: not differ[each])[:_EXAMPLES]
    examples = {each: Collision(bool(differ[each]), bool(cut[each])) for each in shown}
    if examples:
        _add_members(dataset, group.tolist(), examples)
    return Collisions(
        len(found), int(text_counts[found].sum()), int(differ[found].sum()), [*examples.values()]
    )


def _add_members(dataset: Dataset, groups: list[int], examples: dict[int, Collision]) -> None:
    names = {code: name for name, code in dataset.splits.items()}
    for row, (record, group) in enumerate(zip(dataset.records(), groups, strict=True)):
        if group not in examples:
            continue
        members = examples[group].members
        content = record.text, record.pair, record.label
        if any(content == (m.text, m.pair, m.label) for m in members):
            continue
        labels = {m.label for m in members} - {""}
        # Labels that differ must show, however late they come.
        second_label = len(labels) < 2 and record.label not in {"", *labels}
        if len(members) < _TEXTS_AN_EXAMPLE or second_label:
            members.append(Member(row, *content, names[int(dataset.split_of[row])]))
