"""What training gave: the split, the search, the entries and the files."""

import altair as alt
import pandas as pd
import streamlit as st

from workbench.drawing import BLUE, GREY, ORANGE
from workbench.origin import Origin
from workbench.tokens import Encoder
from workbench.ui.server.classroom import check_typed
from workbench.ui.session import state
from workbench.ui.train.groups import mixture_table
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import linked_tabs
from workbench.ui.widgets.export_panel import export_panel
from workbench.ui.widgets.picker import offer_review
from workbench.ui.widgets.provenance import summary
from workbench.ui.widgets.token_browser import Extras, browser_fragment
from workbench.ui.widgets.token_view import token_view


def training_result(name: str, encoder: Encoder) -> None:
    st.text(summary(encoder))
    with st.container():
        messages.notices(map(messages.stored, encoder.origin.notices))
    # A long text scrolls, and leaves the export on the first screen.
    with st.container(key="train_split_box"), messages.reporting():
        check_typed(state.current_text())
        token_view(encoder, state.current_text(), key="train_split")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(
            state.page_file("inspect"), label="Change the text in Inspect", icon=":material/edit:"
        )
        offer_review("Grade it on Review")
    with st.container():
        export_panel(encoder, name, key="train")


def training_details(encoder: Encoder) -> None:
    origin = encoder.origin
    if origin.mixture:
        mixture_table(origin)
    if not origin.trials:
        st.subheader("Tokens", anchor=False)
        _tokens(encoder)
        return
    # A chart takes a browser half a second, so only the open tab is drawn.
    titles = ["Tokens", "The search for a threshold"]
    entries, search = st.tabs(titles, on_change="rerun", **linked_tabs("train_tab"))
    if entries.open:
        with entries:
            _tokens(encoder)
    else:
        with search:
            _search(origin)


def _tokens(encoder: Encoder) -> None:
    uses = encoder.origin.counts
    counts = pd.DataFrame({"uses": uses}) if uses else None
    browser_fragment(encoder, Extras(counts), key="train_entries")


def _search(origin: Origin) -> None:
    st.altair_chart(_search_chart(origin), width="stretch")
    chosen = f" Threshold {origin.threshold:,} came nearest." if origin.threshold else ""
    st.caption(
        "A piece of a word becomes a token when it occurs at least a threshold number of times, "
        f"so a higher threshold gives fewer tokens. Trials are numbered in order.{chosen}"
    )


def _search_chart(origin: Origin) -> alt.LayerChart:
    """Each trial's size against its threshold, numbered in order, with the target as a line."""
    trials = pd.DataFrame(origin.trials, columns=["Threshold", "Tokens"])
    trials["Trial"] = range(1, len(trials) + 1)
    trials["Outcome"] = [
        "Chosen" if t == origin.threshold else "Tried" for t in trials["Threshold"]
    ]
    scale = alt.Scale(type="log", nice=False, padding=24)
    base = alt.Chart(trials).encode(
        x=alt.X("Threshold:Q", scale=scale, title="Threshold (log scale)", axis=_axis()),
        y=alt.Y("Tokens:Q", scale=scale, title="Tokens (log scale)", axis=_axis()),
    )
    outcomes = ["Tried", "Chosen"]
    legend = alt.Legend(title=None, orient="top")
    points = base.mark_point(filled=True, opacity=1).encode(
        color=alt.Color("Outcome:N", legend=legend).scale(domain=outcomes, range=[BLUE, ORANGE]),
        shape=alt.Shape("Outcome:N", legend=legend).scale(
            domain=outcomes, range=["circle", "diamond"]
        ),
        size=alt.when(alt.datum.Outcome == "Chosen").then(alt.value(240)).otherwise(alt.value(70)),
        tooltip=["Trial", alt.Tooltip("Threshold", format=","), alt.Tooltip("Tokens", format=",")],
    )
    layers = [
        base.mark_line(color=BLUE, opacity=0.4),
        base.mark_text(dy=-15, color=GREY).encode(text="Trial:Q"),
        points,
    ]
    if isinstance(target := origin.settings.get("size"), int):
        line = alt.Chart(pd.DataFrame({"Tokens": [target]})).encode(y="Tokens:Q")
        layers += [
            line.mark_rule(color=GREY, strokeDash=[5, 4]),
            line.mark_text(color=GREY, align="center", dy=-8).encode(
                text=alt.value(f"Target: {target:,}")
            ),
        ]
    return alt.LayerChart(layer=layers, height=320)


def _axis() -> alt.Axis:
    return alt.Axis(format=",~f", grid=False, labelOverlap="greedy", labelSeparation=12)
