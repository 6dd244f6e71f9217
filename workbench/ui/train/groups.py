"""Weighting a corpus's groups on Train, and showing the mixture that resulted."""

from typing import Any

import pandas as pd
import streamlit as st

from workbench.analysis.measuring.group_labels import LoadedCorpus
from workbench.errors import WorkbenchError, collect_notices
from workbench.origin import Origin
from workbench.text.corpus import columns_of, few_groups, field_name
from workbench.text.training.mixture import DEFAULT_GROUP_EXPONENT, MOST_REPEATS
from workbench.training.recipe import Recipe
from workbench.ui.session.state import last_result
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import linked, of_corpus, private
from workbench.ui.widgets.corpus import ChosenCorpus, documents_that_fit

SHARES = "train_shares"
_MOST_BOXES = 30
_LIKELY_COLUMNS = ("language", "lang", "locale", "group", "source", "domain", "label")


def group_settings(corpus: ChosenCorpus | None) -> dict[str, Any]:
    """Options of the recipe, and under `group` the column that they go by."""
    weighted = st.toggle(
        "Weight groups",
        help=f"Small groups, such as languages, are read up to {MOST_REPEATS} times, so that they "
        "get their share of the tokens.",
        **linked("train_weighted"),
    )
    with st.container():
        return _weighting(corpus) if weighted and corpus else {}


def likely_groups(corpus: ChosenCorpus) -> list[str]:
    """The columns that could be groups, the likeliest first."""
    columns = last_result("train_group_columns", corpus.sources, lambda: _group_columns(corpus))
    return [name for name in columns if name != corpus.column]


def _group_columns(corpus: ChosenCorpus) -> list[str]:
    # The picker shows the reader's notices, and training reports a fault deep in a file.
    with collect_notices():
        try:
            if not all(map(columns_of, corpus.sources)):
                return []
            if documents_that_fit(corpus) is None:
                columns = LoadedCorpus(corpus.texts).group_columns
            else:
                columns = columns_of(corpus.sources[0]) or []
        except WorkbenchError:
            return []
    ranks = {name: rank for rank, name in enumerate(_LIKELY_COLUMNS)}
    return sorted(columns, key=lambda name: ranks.get(field_name(name), len(ranks)))


def _weighting(corpus: ChosenCorpus) -> dict[str, Any]:
    columns = likely_groups(corpus)
    if not columns and len(set(corpus.texts.file_names)) < 2:
        messages.notice(
            "This corpus has no column to group by, so nothing is weighted. Upload several files, "
            "or a CSV file with a column such as language."
        )
        return {}
    left, right = st.columns(2)
    usual = columns[0] if columns and len(set(corpus.texts.file_names)) < 2 else None
    column = left.selectbox(
        "Group column",
        columns,
        index=0 if usual else None,
        placeholder="None: each file",
        **of_corpus("train_group", usual, [None, *columns]),
    )
    by_shares = column is None or st.toggle("Give shares", **linked("train_by_shares"))
    if by_shares:
        return _shares(corpus, column)
    exponent = right.slider(
        "Group exponent",
        0.0,
        1.0,
        DEFAULT_GROUP_EXPONENT,
        step=0.05,
        help="A group's share goes as its size to this power: 0 gives equal shares, and 1 leaves "
        "them as they are.",
        **linked("train_group_exponent"),
    )
    return {"group": column, "group_exponent": exponent}


def _shares(corpus: ChosenCorpus, column: str | None) -> dict[str, Any]:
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
            # The key has the name of a group, which may be that of a file.
            keeping = private(key, 0.0, called="the groups' shares")
            st.session_state.setdefault(key, kept.get(group, round(100 / len(groups), 1)))
            kept[group] = box.number_input(
                f"Share {groups.index(group) + 1}",
                min_value=0.0,
                step=5.0,
                format="%g",
                label_visibility="collapsed",
                **keeping,
            )
        st.caption("Shares of the bytes that are trained on. They need not add up to 100.")
        shares = {group: kept[group] for group in groups}
        return {"shares": shares} | ({"group": column} if column else {})
    return {}


def mixture_hint(recipe: Recipe) -> None:
    """Beside the button, since the shares are out of sight in a shut expander."""
    if recipe.shares:
        st.caption(
            "It trains with the shares under “Duplicates, language balance and numbers” below."
        )


def _groups(corpus: ChosenCorpus, column: str | None) -> list[str]:
    if column is None:
        return list(dict.fromkeys(corpus.texts.file_names))

    def read() -> list[str]:
        with collect_notices():
            groups = (document.group for document in corpus.texts.grouped(column))
            return list(dict.fromkeys(few_groups(groups, column)))

    return last_result("train_share_groups", hash((corpus.sources, column)), read)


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
