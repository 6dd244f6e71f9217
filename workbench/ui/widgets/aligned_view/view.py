"""The aligned view, as a Streamlit element."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.drawing.layout import Cell, is_connected, role_of
from workbench.drawing.marks import runs_of
from workbench.drawing.split import Split
from workbench.tokens import Encoder
from workbench.ui.widgets import messages
from workbench.ui.widgets.aligned_view.grid import align, is_dropped
from workbench.ui.widgets.aligned_view.rows import Row, read_row
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.token_view.saving import svg_button
from workbench.ui.widgets.token_view.view import STYLES, chosen_page

_PAGE_LENGTH = 600
# Past this many characters, splitting all of the text for every row would stall each keystroke.
_MOST_SPLIT = 20_000


def aligned_view(
    encoders: Mapping[str, Encoder], text: str, *, key: str, show_ids: bool = False, reveal: int = 0
) -> None:
    """Draw the text once for each encoder. Raising `reveal` scrolls the view into sight."""
    if not encoders:
        return
    notices, frame = st.container(), st.container()
    span = chosen_page(text, f"{key}-page-{reveal}", _PAGE_LENGTH)
    if len(text) > _MOST_SPLIT:
        text, span = text[span[0] : span[1]], (0, span[1] - span[0])
        st.caption("The text is long, so each page is split alone. The figures are for this page.")
    rows = []
    with notices:
        for name, encoder in encoders.items():
            with messages.reporting():
                rows.append(read_row(name, encoder, text))
    if not rows:
        return
    data = {"drawing": drawing_of(text, rows, span) | {"showIds": show_ids}, "reveal": reveal}
    with frame:
        mount("grid", data, key=key, folder=Path(__file__).parent, base_styles=STYLES)
        splits = {row.name: Split(row.pieces, text, row.unknown) for row in rows}
        svg_button(lambda: splits, key=key, show_ids=show_ids, span=span)


def drawing_of(text: str, rows: Sequence[Row], span: tuple[int, int]) -> dict[str, Any]:
    """What grid.js draws. Places in it are counted in columns."""
    grid = align(text, rows, span)
    column_at = {span[0]: 0} | {end: at for at, (_, end) in enumerate(grid.columns, 1)}
    parts = [text[start:end] for start, end in grid.columns]
    differing = [
        next(
            (at for at, (low, high) in enumerate(grid.disagreements) if low < end and start < high),
            -1,
        )
        for start, end in grid.columns
    ]

    def packed(row: Row, cells: list[Cell]) -> dict[str, Any]:
        drawn = {index: row.pieces[index] for cell in cells for index in cell.pieces}
        return {
            "name": row.name,
            "tokens": len(row.pieces),
            "unknowns": row.unknowns,
            "difference": row.difference,
            "change": row.change,
            "cells": [
                (
                    column_at[cell.start],
                    column_at[cell.end],
                    cell.pieces,
                    "dropped" if is_dropped(text, row, cell) else cell.role,
                )
                for cell in cells
            ],
            "pieces": {at: (piece.id, role_of(piece, row.unknown)) for at, piece in drawn.items()},
            "entries": {piece.id: runs_of(piece.token) for piece in drawn.values()},
        }

    return {
        "columns": [
            (runs_of(part), is_connected(part), part.isspace(), part.endswith("\n"), disagreement)
            for part, disagreement in zip(parts, differing, strict=True)
        ],
        "rows": [packed(row, cells) for row, cells in zip(rows, grid.cells, strict=True)],
    }
