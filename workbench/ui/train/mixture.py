"""A mixture on Train: asking for each group's share, and showing the shares that resulted."""

from typing import Any

import pandas as pd
import streamlit as st

from workbench.analysis.measuring.group_labels import read_groups
from workbench.errors import collect_notices
from workbench.origin import Origin
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import ChosenCorpus

SHARES = "train_shares"
_MOST_BOXES = 30


def share_settings(corpus: ChosenCorpus, column: str | None) -> dict[str, Any]:
    """By the column's groups, or with no column by file."""
    with messages.reporting():
        groups = _groups(corpus, column)
        if not 1 < len(groups) <= _MOST_BOXES:
            messages.notice(
                f"Shares take from 2 to {_MOST_BOXES} groups or files here, and this corpus has "
                f"{len(groups):,}. The command line takes any number."
            )
            return {}
        kept: dict[str, float] = st.session_state.setdefault(SHARES, {})
        for group in groups:
            name, box = st.columns(2, vertical_alignment="center")
            # A widget's label is read as Markdown, so the user's name for the group stands apart.
            name.text(group)
            key = f"train_share_{group}"
            st.session_state.setdefault(key, kept.get(group, round(100 / len(groups), 1)))
            kept[group] = box.number_input(
                f"Share {groups.index(group) + 1}",
                min_value=0.0,
                step=5.0,
                format="%g",
                label_visibility="collapsed",
                key=key,
            )
        st.caption("Shares of the bytes that are trained on. They need not add up to 100.")
        shares = {group: kept[group] for group in groups}
        return {"shares": shares} | ({"group": column} if column else {})
    return {}


def mixture_hint(corpus: ChosenCorpus | None, settings: dict[str, Any]) -> None:
    """Beside the button, since the shares are out of sight in a shut expander."""
    place = "under “Repeats, groups and digits” below"
    if "shares" in settings:
        st.caption(f"It trains with the shares {place}.")
    elif corpus and "group" not in settings and len(set(corpus.texts.file_names)) > 1:
        st.caption(
            f"Larger files win more entries. To give each a share, turn on “Weight groups” {place}."
        )


def _groups(corpus: ChosenCorpus, column: str | None) -> list[str]:
    if column is None:
        return list(dict.fromkeys(corpus.texts.file_names))
    asked = hash((corpus.sources, column))
    if st.session_state.get("train_share_groups", (None,))[0] != asked:
        with collect_notices():
            labels = read_groups(corpus.sources, column)
        st.session_state["train_share_groups"] = asked, list(dict.fromkeys(labels))
    groups: list[str] = st.session_state["train_share_groups"][1]
    return groups


def mixture_table(origin: Origin) -> None:
    st.subheader("The mixture", anchor=False)
    names = ["Group", "Corpus", "Trained on", "Tokens"]
    share = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, width=120)
    st.dataframe(
        pd.DataFrame(origin.mixture, columns=names).round(3),
        hide_index=True,
        column_config=dict.fromkeys(names[1:], share),
    )
    st.caption(
        "Each group's share of the corpus's bytes, of the bytes trained on, and of the tokens. A "
        "model that is trained on this mixture meets it in the last, which is estimated from a "
        "sample."
    )
