"""The aligned view, as a Streamlit element."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.drawing.layout import Cell, is_connected, page_spans, role_of
from workbench.drawing.marks import runs_of
from workbench.tokens import Encoder
from workbench.ui.session.shortcut import Parts, Shortcut
from workbench.ui.widgets import messages
from workbench.ui.widgets.aligned_view.grid import align
from workbench.ui.widgets.aligned_view.rows import Row, read_row
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.token_view.saving import svg_button
from workbench.ui.widgets.token_view.view import STYLES, page_control

_PAGE_LENGTH = 1000
# Past this many characters, splitting all of the text for every row would stall each keystroke.
_MOST_SPLIT = 20_000


def aligned_view(
    encoders: Mapping[str, Encoder],
    text: str,
    *,
    key: str,
    show_ids: bool = False,
    reveal: int = 0,
    titles: Mapping[str, str] | None = None,
    shortcut: Shortcut | None = None,
) -> None:
    """Draw the text once for each encoder. Raising `reveal` scrolls the view into sight.

    `titles` name certain texts while they are shown. Through a `shortcut` the view follows typing.
    """
    if not encoders:
        return
    notices, frame = st.container(), st.container()
    pages, page = len(page_spans(text, _PAGE_LENGTH)), 0
    if pages > 1:
        page = page_control(pages, f"{key}-page-{reveal}")
    rows, noticed = [], list[str]()
    with notices:
        for name, encoder in encoders.items():
            with messages.reporting() as said:
                rows.append(read_row(name, encoder, _page_of(text, page)[0]))
            noticed += said
    if not rows:
        return

    def read(text: str) -> list[Row]:
        return [read_row(row.name, encoders[row.name], _page_of(text, page)[0]) for row in rows]

    def part(text: str, rows: Sequence[Row]) -> dict[str, Any]:
        split, span, extent = _page_of(text, page)
        title = " ".join(filter(None, [(titles or {}).get(text), extent]))
        looks = {"showIds": show_ids, "title": title, "characters": len(text)}
        return {"drawing": drawing_of(split, rows, span) | looks, "reveal": reveal}

    def answer(typed: str) -> Parts | None:
        # Only a rerun can change the control for the pages.
        if len(typed) > _MOST_SPLIT or len(page_spans(typed, _PAGE_LENGTH)) != pages:
            return None
        return {key: part(typed, read(typed))}

    def latest() -> str:
        return shortcut.edited.text if shortcut else text

    if shortcut and not noticed and len(rows) == len(encoders):
        shortcut.open(answer)
    ticket, folder = shortcut.ticket if shortcut else None, Path(__file__).parent
    with frame:
        mount("grid", part(text, rows), key=key, folder=folder, base_styles=STYLES, ticket=ticket)
        svg_button(
            lambda: {row.name: row.split_of(_page_of(latest(), page)[0]) for row in read(latest())},
            key=key,
            show_ids=show_ids,
            span=lambda: _page_of(latest(), page)[1],
        )


def _page_of(text: str, page: int) -> tuple[str, tuple[int, int], str]:
    """The text to split, the span of it to draw, and that in words if it is not all."""
    spans = page_spans(text, _PAGE_LENGTH)
    start, end = spans[min(page, len(spans) - 1)]
    if len(spans) == 1:
        return text, (start, end), ""
    extent = f"Page {page + 1:,} of {len(spans):,}: "
    extent += f"characters {start + 1:,} to {end:,} of {len(text):,}."
    if len(text) <= _MOST_SPLIT:
        return text, (start, end), extent
    alone = "The text is long, so each page is split alone. The figures are for this page."
    return text[start:end], (0, end - start), f"{extent} {alone}"


def drawing_of(text: str, rows: Sequence[Row], span: tuple[int, int]) -> dict[str, Any]:
    """What grid.js draws. Places in it are counted in columns."""
    grid = align(text, rows, span)
    column_at = {span[0]: 0} | {end: at for at, (_, end) in enumerate(grid.columns, 1)}
    parts = [text[start:end] for start, end in grid.columns]
    ends = [high for _, high in grid.disagreements]

    def differing(start: int, end: int) -> int:
        at = bisect_right(ends, start)
        return at if at < len(ends) and grid.disagreements[at][0] < end else -1

    def role(cell: Cell, dropped: frozenset[int]) -> str:
        whole = not cell.pieces or dropped.isdisjoint(range(cell.start, cell.end))
        return cell.role if whole else "trimmed"

    def packed(row: Row, cells: list[Cell], dropped: frozenset[int]) -> dict[str, Any]:
        drawn = {index: row.pieces[index] for cell in cells for index in cell.pieces}
        return {
            "name": row.name,
            "tokens": len(row.pieces),
            "unknowns": row.unknowns,
            "difference": row.difference,
            "change": row.change,
            "cells": [
                (column_at[cell.start], column_at[cell.end], cell.pieces, role(cell, dropped))
                for cell in cells
            ],
            "pieces": {at: (piece.id, role_of(piece, row.unknown)) for at, piece in drawn.items()},
            "entries": {piece.id: runs_of(piece.token) for piece in drawn.values()},
        }

    return {
        "columns": [
            (runs_of(part), is_connected(part), part.isspace(), part[-1] == "\n", differing(*ends))
            for part, ends in zip(parts, grid.columns, strict=True)
        ],
        "rows": list(map(packed, rows, grid.cells, grid.dropped)),
    }
