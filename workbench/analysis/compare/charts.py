"""Charts of a comparison. Names are only ever values, never fields or expressions."""

from collections.abc import Collection

import altair as alt
import pandas as pd

from workbench.drawing.colours import BLUE, GREY, ORANGE

# Streamlit fits a chart's axes within its height unless told to add them to it.
FIT_WIDTH = alt.AutoSizeParams(type="fit-x", contains="padding")
_KEPT, _LOSSY = "Keeps the text", "Loses text"


def compression(metrics: pd.DataFrame, lossy: Collection[str]) -> alt.LayerChart:
    data = metrics.reset_index()
    data["kept"] = [_LOSSY if name in lossy else _KEPT for name in metrics.index]
    base = alt.Chart(data).encode(y=_names(list(metrics.index)))
    scale = alt.Scale(zero=False, padding=24)
    x = alt.X("bytes_per_token:Q", scale=scale, title="Bytes per token (more is shorter)")
    legend = alt.Legend(title=None, orient="top")
    kinds = [_KEPT, _LOSSY]
    layers = [
        base.mark_rule(color=GREY, strokeWidth=2).encode(
            x="bytes_per_token_low:Q", x2="bytes_per_token_high:Q"
        ),
        base.mark_point(filled=True, opacity=1, size=130).encode(
            x=x.axis(tickCount=5),
            color=alt.Color("kept:N", legend=legend).scale(domain=kinds, range=[BLUE, ORANGE]),
            shape=alt.Shape("kept:N", legend=legend).scale(
                domain=kinds, range=["circle", "triangle-down"]
            ),
            tooltip=[
                alt.Tooltip("tokenizer:N", title="Tokenizer"),
                alt.Tooltip("tokens:Q", title="Tokens", format=","),
                alt.Tooltip("unknown_rate:Q", title="Unknown", format=".2%"),
                alt.Tooltip("round_trip:Q", title="Round trip", format=".2%"),
            ],
        ),
        base.mark_text(dy=-14, color=GREY).encode(
            x=x, text=alt.Text("bytes_per_token:Q", format=".2f")
        ),
    ]
    return alt.LayerChart(layer=layers, height=42 * len(data), autosize=FIT_WIDTH)


def lengths(tokens: pd.DataFrame) -> alt.LayerChart:
    """A box plot from quantiles, so that the browser is not sent every document."""
    data = tokens.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).T
    quantiles = ["5%", "25%", "Median", "75%", "95%"]
    data = data.set_axis(quantiles, axis=1).assign(Longest=tokens.max(), tokenizer=tokens.columns)
    base = alt.Chart(data.reset_index(drop=True)).encode(
        y=_names(list(tokens.columns)),
        tooltip=[alt.Tooltip(f"{name}:Q", format=",.0f") for name in [*quantiles, "Longest"]],
    )
    x = alt.X("5%:Q", title="Tokens per document", axis=alt.Axis(tickCount=6))
    layers = [
        base.mark_rule(color=GREY, strokeWidth=2).encode(x=x, x2="95%:Q"),
        base.mark_bar(color=BLUE, size=16, cornerRadius=2).encode(x="25%:Q", x2="75%:Q"),
        base.mark_tick(color=ORANGE, size=26, thickness=3, opacity=1).encode(x="Median:Q"),
    ]
    return alt.LayerChart(layer=layers, height=36 * len(data), autosize=FIT_WIDTH)


def heat_map(
    matrix: pd.DataFrame, number_format: str, *, log: bool = False, starred: Collection[object] = ()
) -> alt.LayerChart:
    """Every cell carries its number. Colours are light enough for dark text in either theme."""
    cells = [
        (row, column, None, "–")
        if pd.isna(v)
        else (row, column, v, format(v, number_format) + "*" * ((row, column) in starred))
        for row, values in matrix.iterrows()
        for column, v in values.items()
    ]
    data = pd.DataFrame(cells, columns=["Row", "Column", "shade", "Value"])
    data["shade"] = data["shade"].astype(float).fillna(0).clip(lower=0.05 if log else 0)
    top = alt.Axis(orient="top", labelAngle=-60, labelLimit=110, labelOverlap=False, title=None)
    base = alt.Chart(data).encode(
        x=alt.X("Column:N", axis=top, scale=alt.Scale(domain=list(matrix.columns))),
        y=_names(list(matrix.index), "Row"),
        tooltip=["Row:N", "Column:N", "Value:N"],
    )
    scale = alt.Scale(range=["#eef4fc", "#5b9be6"], type="log" if log else "linear")
    layers = [
        base.mark_rect(stroke=GREY, strokeWidth=0.5).encode(
            color=alt.Color("shade:Q", scale=scale, legend=None)
        ),
        base.mark_text(color="#10151f", fontSize=12).encode(text="Value:N"),
    ]
    height = (36 if len(matrix) < 8 else 24) * len(matrix)
    return alt.LayerChart(layer=layers, height=height, autosize=FIT_WIDTH)


def _names(names: list[str], field: str = "tokenizer") -> alt.Y:
    axis = alt.Axis(labelLimit=130, labelOverlap=False, title=None)
    return alt.Y(f"{field}:N", axis=axis, scale=alt.Scale(domain=names))
