"""From rows to rectangles. The mask comes from lengths, never from ids."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.batches.assembly import IGNORED
from workbench.batches.memory import check_fits
from workbench.batches.rows import Rows
from workbench.batches.settings import BatchSettings
from workbench.errors import notify
from workbench.tokens import Encoder

Arrays = dict[str, NDArray[Any]]

_FILLS = {"token_type_ids": 0, "special_tokens_mask": 1, "labels": IGNORED}


def pad_id_of(encoder: Encoder) -> int:
    specials = encoder.specials
    if specials.pad is not None:
        return specials.pad
    stand_in, what = (
        (0, "its first entry") if specials.end is None else (specials.end, "its end token")
    )
    notify(
        f"This tokenizer has no pad token, so rows are padded with {what}, id {stand_in}. "
        "Only the attention mask tells padding from text."
    )
    return stand_in


def width_of(longest: int, limit: int | None, settings: BatchSettings) -> int:
    width = limit if settings.padding == "fixed" and limit else longest
    return width + -width % settings.pad_to_multiple


def pad(rows: Rows, width: int, pad_id: int, settings: BatchSettings) -> Arrays:
    check_fits(max(len(rows), 1) * width, len(rows.by_token) + 2 + settings.paddings)
    columns = np.arange(width)
    real = (columns if settings.padding_side == "right" else columns[::-1]) < rows.lengths[:, None]
    arrays: Arrays = {}
    for name, values in rows.by_token.items():
        arrays[name] = np.full(real.shape, _FILLS.get(name, pad_id), np.int32)
        arrays[name][real] = values
    arrays["attention_mask"] = real.astype(np.int32)
    if settings.paddings:
        arrays["paddings"] = (~real).astype(np.float32)
    return arrays | rows.by_row
