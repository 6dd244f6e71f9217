"""Tables of figures on a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.cli.terminal import inert
from workbench.wording import exact_share

if TYPE_CHECKING:
    import pandas as pd

_SHARES = (
    "unknown_rate",
    "round_trip",
    "escape_rate",
    "utilisation",
    "grapheme_breaks",
    "rare_share",
)


def formatted(frame: pd.DataFrame) -> pd.DataFrame:
    def cell(key: object, value: object) -> str:
        if not isinstance(value, float):
            return f"{value:,}" if isinstance(value, int) else str(value)
        return exact_share(value) if key in _SHARES else f"{value:.3f}"

    return frame.assign(**{str(key): [cell(key, v) for v in frame[key].tolist()] for key in frame})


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
