"""The settings that mend a vocabulary by training it again: repeats, groups and digits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import streamlit as st

from workbench.analysis.measuring.group_labels import read_groups
from workbench.analysis.measuring.groups import group_columns
from workbench.catalog.algorithms import ALGORITHMS
from workbench.errors import WorkbenchError, collect_notices
from workbench.text.corpus import columns_of
from workbench.text.training.balance import DEFAULT_GROUP_EXPONENT, MOST_REPEATS
from workbench.ui.train.mixture import share_settings
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpora.first_part import first_part, table_of
from workbench.ui.widgets.corpus_picker import ChosenCorpus

_LIKELY_COLUMNS = ("language", "lang", "locale", "group", "source", "domain", "label")


@dataclass
class _Groups:
    """Read when first needed, which is in the job's thread and not the page's."""

    corpus: ChosenCorpus
    column: str
    labels: list[str] | None = None

    def __iter__(self) -> Iterator[str]:
        if self.labels is None:
            self.labels = read_groups(self.corpus.sources, self.column)
        return iter(self.labels)


def remedy_settings(
    corpus: ChosenCorpus | None, algorithm: str, *, expanded: bool
) -> dict[str, Any]:
    """`group` names a column, as on the command line. `with_groups` reads it."""
    settings: dict[str, Any] = {}
    with st.expander("Repeats, groups and digits", expanded=expanded):
        if st.toggle("Drop repeated documents", key="train_drop_repeats", persist_state="session"):
            settings["drop_repeats"] = True
        st.caption("Each document counts once, so that boilerplate does not win entries.")
        weighted = st.toggle("Weight groups", key="train_weighted", persist_state="session")
        st.caption(
            f"Small groups, such as languages, are read up to {MOST_REPEATS} times, so that they "
            "get their share of the entries."
        )
        with st.container():
            settings |= _weighting(corpus) if weighted and corpus else {}
        if "maximum_digits" in ALGORITHMS[algorithm].options:
            settings["maximum_digits"] = st.number_input(
                "Most digits in an entry",
                value=None,
                step=1,
                placeholder="No limit",
                key="train_digits",
                persist_state="session",
            )
            st.caption("With 1, every number splits alike, into single digits.")
    return settings


def with_groups(corpus: ChosenCorpus, settings: dict[str, Any]) -> dict[str, Any]:
    """The form's settings as arguments of the library."""
    options = dict(settings)
    if (column := options.pop("group", None)) is not None:
        options["groups"] = _Groups(corpus, column)
    return options


def likely_groups(corpus: ChosenCorpus) -> list[str]:
    """The columns that could be groups, the likeliest first."""
    sources, columns = st.session_state.get("train_group_columns", (None, []))
    if sources != corpus.sources:
        columns = _group_columns(corpus)
        st.session_state["train_group_columns"] = corpus.sources, columns
    return [name for name in columns if name != corpus.column]


def _group_columns(corpus: ChosenCorpus) -> list[str]:
    # The picker shows the reader's notices, and training reports a fault deep in a file.
    with collect_notices():
        try:
            if not all(map(columns_of, corpus.sources)):
                return []
            part = first_part(corpus)
        except WorkbenchError:
            return []
    if (table := table_of(part)) is None:
        return []
    # The start of a sorted table may show only one of its groups.
    columns = group_columns(table) if part.cut_at is None else list(table.columns)
    ranks = {name: rank for rank, name in enumerate(_LIKELY_COLUMNS)}
    return sorted(columns, key=lambda name: ranks.get(name.lower(), len(ranks)))


def _weighting(corpus: ChosenCorpus) -> dict[str, Any]:
    columns = likely_groups(corpus)
    if not columns and len(set(corpus.texts.file_names)) < 2:
        messages.notice(
            "This corpus has no column to group by, so nothing is weighted. Upload several files, "
            "or a CSV file with a column such as language."
        )
        return {}
    left, right = st.columns(2)
    column = left.selectbox(
        "Group column",
        columns,
        index=0 if columns and len(set(corpus.texts.file_names)) < 2 else None,
        placeholder="None: each file",
        key="train_group",
        persist_state="session",
    )
    by_shares = column is None or st.toggle(
        "Give shares", key="train_by_shares", persist_state="session"
    )
    if by_shares:
        return share_settings(corpus, column)
    st.session_state.setdefault("train_group_exponent", DEFAULT_GROUP_EXPONENT)
    exponent = right.slider(
        "Group exponent",
        0.0,
        1.0,
        step=0.05,
        help="A group's share goes as its size to this power: 0 gives equal shares, and 1 leaves "
        "them as they are.",
        key="train_group_exponent",
        persist_state="session",
    )
    return {"group": column, "group_exponent": exponent}
