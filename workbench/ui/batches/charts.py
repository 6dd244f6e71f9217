"""Charts of a plan. Users' text is only ever a value, never a field."""

import altair as alt
import numpy as np
import pandas as pd

from workbench.batches.planner import Plan
from workbench.drawing.colours import BLUE, GREY, ORANGE
from workbench.ui.batches.batch_form import STRATEGY_NAMES
from workbench.ui.widgets.charts import FIT_WIDTH

_MOST_BARS = 90


def length_bins(plan: Plan) -> pd.DataFrame:
    """The cut always falls between two bars, so that no bar is partly cut."""
    step = -(-int(plan.lengths.max() + 1) // _MOST_BARS)
    limit = plan.limit or int(plan.lengths.max())
    highs, counts = np.unique(plan.lengths + (limit - plan.lengths) % step, return_counts=True)
    lows = np.maximum(highs - step + 1, 0)
    fate = np.where(highs > limit, "Too long", "Fits")
    return pd.DataFrame({"From": lows, "To": highs, "Texts": counts, "Fate": fate})


def histogram(plan: Plan) -> alt.LayerChart:
    bins = length_bins(plan)
    # A cut far beyond every text would squeeze the bars out of sight.
    drawn = plan.limit if plan.limit and plan.limit <= 8 * bins["To"].max() else 0
    end = max(int(bins["To"].max()), drawn) * 1.03 + 1
    axis = alt.Axis(tickMinStep=1, tickCount=8, format=",d", grid=False)
    x = alt.X("left:Q", title="Tokens in a text, special tokens included", axis=axis)
    x = x.scale(domain=[-0.5, end], nice=False)
    colour = alt.Color("Fate:N", legend=alt.Legend(title=None, orient="top"))
    layers = [
        alt.Chart(bins.assign(left=bins["From"] - 0.45, right=bins["To"] + 0.45))
        .mark_rect()
        .encode(
            x=x,
            x2="right:Q",
            y=alt.Y("Texts:Q", axis=alt.Axis(tickMinStep=1, tickCount=5, format=",d")),
            y2=alt.datum(0),
            color=colour.scale(domain=["Fits", "Too long"], range=[BLUE, ORANGE]),
            tooltip=["From:Q", "To:Q", alt.Tooltip("Texts:Q", format=","), "Fate:N"],
        )
    ]
    if drawn:
        cut = alt.Chart(pd.DataFrame({"left": [drawn + 0.5]})).encode(x=x)
        late = drawn > end / 2
        label = cut.mark_text(
            color=ORANGE, align="right" if late else "left", dx=-6 if late else 6, fontSize=13
        )
        layers += [
            cut.mark_rule(color=ORANGE, strokeDash=[5, 4], strokeWidth=2),
            label.encode(y=alt.value(8), text=alt.value(f"Cut at {drawn:,}")),
        ]
    return alt.LayerChart(layer=layers, height=200, autosize=FIT_WIDTH)


def waste(plan: Plan) -> alt.LayerChart:
    data = pd.DataFrame(
        {
            "Strategy": STRATEGY_NAMES[name],
            "Share": one.share,
            "Padding": one.padding,
            "Positions": one.positions,
            "note": f"{one.share:.1%}" + " (chosen)" * (name == plan.strategy),
            "colour": BLUE if name == plan.strategy else GREY,
        }
        for name, one in plan.waste.items()
    )
    axis = alt.Axis(format="%", values=[0, 0.5, 1], title="Positions that are padding")
    base = alt.Chart(data).encode(
        x=alt.X("Share:Q", axis=axis).scale(domain=[0, 1.4], nice=False),
        y=alt.Y("Strategy:N", sort=None, axis=alt.Axis(title=None, labelLimit=150)),
        tooltip=[alt.Tooltip(f"{name}:Q", format=",") for name in ("Padding", "Positions")],
    )
    layers = [
        base.mark_bar(size=18).encode(color=alt.Color("colour:N", scale=None)),
        base.mark_text(align="left", dx=5, color=GREY, fontSize=12).encode(text="note:N"),
    ]
    return alt.LayerChart(layer=layers, height=36 * len(data), autosize=FIT_WIDTH)
