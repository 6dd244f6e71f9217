"""Joining and fitting side by side: what each costs, and a picture of its first rows."""

from pathlib import Path

import numpy as np
import streamlit as st

from workbench.batches.shards import planner
from workbench.batches.shards.planner import Lengths, PackingPlan, Placement
from workbench.tokens import offsets_of
from workbench.ui.batches.controls import figures_markup
from workbench.wording import exact_share

PACKING_NAMES = {"join": "Join end to end", "fit": "Fit whole"}
_MEANINGS = {
    "join": "No room is wasted, but a row can end anywhere.",
    "fit": "Only what is longer than a row is cut.",
}
_FIRST_ROWS = 7
# More than this would be hairlines.
_MOST_IN_A_ROW = 120


def packings_panel(lengths: Lengths, width: int, chosen: str, noun: str) -> None:
    """`noun` is what the rows hold, such as "document"."""
    plans = planner.plan_packing(lengths, width)._asdict()
    window = lengths[next(planner.windows(lengths))]
    cards = [
        f'<section class="wb-packing{" wb-chosen" * (name == chosen)}" data-testid="wb-{name}">'
        f"<h4>{PACKING_NAMES[name]}{' (chosen)' * (name == chosen)}</h4><p>{_MEANINGS[name]}</p>"
        + _figures(plans[name], noun)
        + _picture(place(window, width), window, width, noun, whole=len(window) == len(lengths))
        + "</section>"
        for name, place in (("join", planner.join), ("fit", planner.fit))
    ]
    key = (
        f'<span class="wb-document"></span>a whole {noun}, by its number'
        '<span class="wb-document wb-divided"></span>part of a cut one; no token is lost'
        '<span class="wb-padding"></span>padding'
    )
    styles = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    st.html(
        f'<div class="wb-packings">{"".join(cards)}</div><div class="wb-packing-key">{key}</div>'
        f"<style>{styles}</style>"
    )


def _figures(plan: PackingPlan, noun: str) -> str:
    return figures_markup(
        [
            ("Rows", f"{plan.rows:,}", "All of one length"),
            ("Padding", exact_share(plan.padding_share), "Positions that hold no token"),
            (f"{noun.capitalize()}s cut", f"{plan.documents_cut:,}", "In more than one row"),
        ]
    )


def _picture(placed: Placement, lengths: Lengths, width: int, noun: str, *, whole: bool) -> str:
    """The first rows, and the last, where the padding gathers."""
    shown = {*range(min(_FIRST_ROWS, placed.rows)), *[placed.rows - 1] * whole}
    starts, rows = offsets_of(lengths), []
    for row in sorted(shown):
        low, high = np.searchsorted(placed.targets, [row * width, (row + 1) * width])
        sizes = placed.lengths[low:high].tolist()
        owners = (np.searchsorted(starts, placed.sources[low:high], "right") - 1).tolist()
        parts = [
            _part(
                "wb-document" + " wb-divided" * bool(size < lengths[owner]),
                size,
                f"{noun.capitalize()} {owner + 1:,}: {size:,} of its {lengths[owner]:,} tokens",
                # A number that is cropped would read as another.
                str(owner + 1) * (size / width > 0.03 * len(str(owner + 1)) + 0.01),
            )
            for size, owner in zip(sizes[:_MOST_IN_A_ROW], owners, strict=False)
        ]
        if rest := sizes[_MOST_IN_A_ROW:]:
            more = f"{len(rest):,} more"
            parts.append(_part("wb-document", sum(rest), more, more))
        if padding := width - sum(sizes):
            parts.append(_part("wb-padding", padding, f"Padding: {padding:,}"))
        label = "last" if row >= _FIRST_ROWS else row + 1
        rows.append(f'<div class="wb-packed-row"><b>{label}</b>{"".join(parts)}</div>')
    return "".join(rows)


def _part(kind: str, size: int, title: str, label: str = "") -> str:
    return f'<span class="{kind}" style="--size:{size}" title="{title}">{label}</span>'
