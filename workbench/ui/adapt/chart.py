"""The change in tokens against entries added or dropped. Names are only ever values."""

import altair as alt
import pandas as pd

from workbench.analysis.adapting.curve import Curve
from workbench.drawing.colours import BLUE, GREY, ORANGE
from workbench.ui.widgets.charts import FIT_WIDTH

PICKED = "picked"
_HELD_OUT = "Your corpus, held out"


def curve_chart(
    curve: Curve, table: pd.DataFrame, size: int, per_entry: int, other: str
) -> alt.LayerChart:
    """`size` is marked, and a click on a point selects its `vocab_size`."""
    extends = curve.direction == "extend"
    lines = {_HELD_OUT: "", other: "other_"} if curve.other else {_HELD_OUT: ""}
    # Saved tokens rise when extending, and lost ones when shrinking.
    rows = pd.concat(
        _line(table, name, prefix, -1 if extends else 1, per_entry)
        for name, prefix in lines.items()
    )
    moved, costs = ("added", "cost") if extends else ("dropped", "free")
    parameters = f"replace(format(datum.value * {per_entry:d}, '.3~s'), 'G', 'B')"
    x = alt.X(
        "entries:Q", title=f"Entries {moved}, and below, the embedding parameters they {costs}"
    )
    x = x.scale(nice=False, domainMin=0).axis(
        labelExpr=f"[format(datum.value, ','), {parameters}]",
        grid=False,
        tickCount=6,
        tickMinStep=1,
    )
    figure = "Tokens saved" if extends else "More tokens"
    charged = ["with unknown text as bytes"] if rows["unknown"].any() else []
    y = alt.Y("change:Q", title=[figure, *charged]).axis(format="~%", tickCount=5)
    legend = alt.Legend(title=None, orient="top", labelLimit=240)
    names = list(lines)
    base = alt.Chart(rows).encode(
        x=x, y=y, color=alt.Color("text:N", legend=legend).scale(domain=names, range=[BLUE, ORANGE])
    )
    points = base.mark_point(filled=True, opacity=1, size=90, cursor="pointer").encode(
        shape=alt.Shape("text:N", legend=legend).scale(domain=names, range=["circle", "square"]),
        tooltip=[
            alt.Tooltip("text:N", title="Text"),
            alt.Tooltip("entries:Q", title=f"Entries {moved}", format=","),
            alt.Tooltip("vocab_size:Q", title="Size", format=","),
            alt.Tooltip("parameters:Q", title="Embedding parameters", format="+,"),
            alt.Tooltip("change:Q", title=figure, format=".1%"),
            alt.Tooltip("tokens:Q", title="Tokens", format=","),
            alt.Tooltip("unknown:Q", title="Unknown tokens", format=","),
        ],
    )
    chosen = alt.Chart(pd.DataFrame({"entries": [abs(size - curve.encoder.vocab_size)]}))
    layers = [
        chosen.mark_rule(color=GREY, strokeWidth=2).encode(x=x),
        base.mark_line(),
        points.add_params(alt.selection_point(PICKED, fields=["vocab_size"], toggle=False)),
    ]
    if len(lossy := rows[rows["loses_text"]]):
        # The cross says that text is lost there, whatever the line does.
        crosses = alt.Chart(lossy).mark_text(text="✕", dy=-14, color=GREY, fontSize=13)
        layers.append(crosses.encode(x=x, y=y))
    if extends and curve.floor.limits:
        limit = alt.Chart(pd.DataFrame({"change": [-curve.limit]})).encode(y=y)
        label = f"The pre-tokenizer's limit: {-curve.limit:.0%}"
        layers += [
            limit.mark_rule(color=GREY, strokeDash=[5, 4]),
            limit.mark_text(text=label, color=GREY, align="right", x="width", dy=-8, fontSize=12),
        ]
    return alt.LayerChart(layer=layers, height=205, autosize=FIT_WIDTH)


def _line(table: pd.DataFrame, name: str, prefix: str, sign: int, per_entry: int) -> pd.DataFrame:
    lost = table[f"{prefix}unknown_bytes"]
    return pd.DataFrame(
        {
            "text": name,
            "vocab_size": table["vocab_size"],
            "entries": table["entries"].abs(),
            "parameters": table["entries"] * per_entry,
            "change": sign * table[f"{prefix}change"] + 0.0,
            "tokens": table[f"{prefix}tokens"],
            "unknown": table[f"{prefix}unknown_tokens"],
            "loses_text": lost > lost[table["entries"] == 0].iloc[0],
        }
    )
