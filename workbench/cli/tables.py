"""Tables of figures on a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.analysis.reporting.figures import formatted as formatted
from workbench.cli.terminal import inert

if TYPE_CHECKING:
    import pandas as pd


def print_rows(rows: list[list[str]], labels: int = 1) -> None:
    """Columns are never cut short to fit. The first `labels` of them are set left."""
    from rich.cells import cell_len

    rows = [list(map(inert, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (row[i] + gap if i < labels else gap + row[i] for i, gap in enumerate(gaps))
        print("  ".join(padded).rstrip(" "))
    print()


def print_frame(frame: pd.DataFrame, labels: int) -> None:
    table = formatted(frame)
    print_rows([list(table.columns), *map(list, table.itertuples(index=False))], labels)
