"""A batch as a grid of positions. Plain HTML, as a chart of thousands of marks is slow to draw."""

from html import escape
from pathlib import Path

import pandas as pd

from workbench.drawing.colours import BLUE, ORANGE

# Each kind of position, with its class and its sign.
KINDS = {"Real": ("wb-real", ""), "Special": ("wb-added", "◆"), "Padding": ("wb-blank", "·")}
# The page's sanitiser drops an attribute that holds "-->" or "</style".
_APART = str.maketrans({"<": "<\u2060", ">": "\u2060>"})
_STYLES = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


def grid_markup(cells: pd.DataFrame) -> str:
    """`cells` has a Row, a Position and a Kind. Pointing at one shows all of its columns."""
    positions = cells["Position"].unique().tolist()
    step = 4 * -(-len(positions) // 48)
    ticks = "".join(f"<span>{at if at % step == 0 else ''}</span>" for at in positions)
    rows: dict[int, list[str]] = {}
    for cell in cells.to_dict("records"):
        style, sign = KINDS[cell["Kind"]]
        facts = "   ".join(f"{name}: \u2068{value}\u2069" for name, value in cell.items())
        markup = (
            f'<span class="{style}" data-facts="{escape(facts.translate(_APART))}">{sign}</span>'
        )
        rows.setdefault(cell["Row"], []).append(markup)
    key = "".join(f'<i class="{style}">{sign}</i>{kind}' for kind, (style, sign) in KINDS.items())
    body = "".join(f"<div><b>{row}</b>{''.join(parts)}</div>" for row, parts in rows.items())
    return (
        f'<div class="wb-batch" style="--real:{BLUE};--added:{ORANGE}" role="img" '
        f'aria-label="The real, special and padding positions of each row"><p>{key}</p>{body}'
        f'<div class="wb-ticks"><b></b>{ticks}</div></div><style>{_STYLES}</style>'
    )
