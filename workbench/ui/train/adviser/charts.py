"""Figures against size. Names are only ever values, never fields or expressions."""

import altair as alt
import pandas as pd

from workbench.drawing.colours import BLUE, GREY, ORANGE
from workbench.ui.widgets.charts import FIT_WIDTH

_COLOURS = [BLUE, ORANGE, "#1f9d6b", "#a463d6", "#d6457a", "#a08500", "#1898a8", GREY]
MOST_LINES = len(_COLOURS)
_FIGURES = {
    "bytes_per_token": ("Bytes per token", ".1f"),
    "rare_share": ("Rare entries", ".0%"),
    "bigram_bits_per_byte": ("Bigram bits per byte", ".2f"),
}


def against_size(rows: pd.DataFrame, figure: str, line: str, marked: list[int]) -> alt.LayerChart:
    """A line for each value of the column `line`, and a rule at each marked size."""
    title, number_format = _FIGURES[figure]
    names = rows[line].unique().tolist()
    x = alt.X("vocab_size:Q", title="Entries (log scale)").scale(type="log", nice=False, padding=16)
    x = x.axis(format="~s", grid=False, labelOverlap="greedy", labelSeparation=12)
    legend = alt.Legend(title=None, orient="top", columns=3, labelLimit=90)
    base = alt.Chart(rows).encode(
        x=x,
        y=alt.Y(f"{figure}:Q", title=title).scale(zero=False).axis(format=number_format),
        color=alt.Color(f"{line}:N", legend=legend).scale(domain=names, range=_COLOURS),
    )
    points = base.mark_point(filled=True, opacity=1, size=60).encode(
        shape=alt.Shape(f"{line}:N", legend=legend).scale(domain=names),
        tooltip=[
            f"{line}:N",
            alt.Tooltip("vocab_size:Q", title="Entries", format=","),
            alt.Tooltip(f"{figure}:Q", title=title, format=f".2{number_format[-1]}"),
            alt.Tooltip("unknown_rate:Q", title="Unknown", format=".2%"),
        ],
    )
    rules = alt.Chart(pd.DataFrame({"vocab_size": marked})).mark_rule(color=GREY, strokeDash=[5, 4])
    layers = [rules.encode(x=x), base.mark_line(), points]
    return alt.LayerChart(layer=layers, height=170, autosize=FIT_WIDTH)
