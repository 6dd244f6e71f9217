"""Putting each row together from its template and the stretches of text that it keeps."""

from collections.abc import Iterator

import numpy as np

from workbench.batches.memory import check_fits
from workbench.batches.rows import Integers, Rows, runs
from workbench.batches.truncation import Kept, Stretch
from workbench.tokens import Ragged, Template

# The label that a loss passes over.
IGNORED = -100


def assemble(
    texts: list[Ragged],
    kept: Kept,
    template: Template,
    *,
    tags: Integers | None = None,
    ids_only: bool = False,
) -> Rows:
    """`tags` has one label for each token of the first text."""
    # Windows that overlap a lot hold many times the tokens of their texts.
    check_fits(int(kept.lengths.sum()), 6)
    specials = np.array([*template.before, *template.between, *template.after], np.int32)
    # Every token is picked from this pool, so rows are only ranges in it.
    pool = np.concatenate([specials, *(text.ids for text in texts)])
    slots = list(_slots(texts, kept, template))
    starts, lengths = (
        np.column_stack([stretch[part] for slot in slots for stretch in slot]).ravel()
        for part in (0, 1)
    )
    places = runs(starts, lengths)
    by_token: dict[str, Integers] = {"input_ids": pool[places]}
    if not ids_only:
        type_ids = zip(slots, template.type_ids or [0] * len(slots), strict=True)
        row_types = np.array([type_id for slot, type_id in type_ids for _ in slot], np.int32)
        by_token["token_type_ids"] = np.repeat(np.tile(row_types, len(kept.source)), lengths)
        by_token["special_tokens_mask"] = (places < len(specials)).astype(np.int32)
    if tags is not None:
        labels = np.full(len(pool), IGNORED, np.int32)
        labels[len(specials) : len(specials) + len(tags)] = tags
        by_token["labels"] = labels[places]
    return Rows(kept.lengths, by_token, {"source_row": kept.source})


def _slots(texts: list[Ragged], kept: Kept, template: Template) -> Iterator[list[Stretch]]:
    """Each special token and each text, in order, as ranges in the pool."""
    ones = np.ones(len(kept.source), np.int64)
    groups = [template.before, *[template.between][: len(texts) - 1], template.after]
    special, base = 0, sum(map(len, groups))
    for index, group in enumerate(groups):
        for _ in group:
            yield [(special * ones, ones)]
            special += 1
        if index < len(texts):
            row_starts = base + texts[index].offsets[kept.source]
            yield [(row_starts + start, length) for start, length in kept.stretches[index]]
            base += len(texts[index].ids)
