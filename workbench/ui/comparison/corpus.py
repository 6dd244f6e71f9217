"""The whole-corpus half of Compare."""

import shlex
from collections.abc import Callable

import pandas as pd
import streamlit as st

from workbench.analysis.cache import Cache
from workbench.analysis.comparison import comparison_of
from workbench.analysis.documents import Documents, documents_of
from workbench.analysis.groups import group_columns
from workbench.analysis.unseen import select
from workbench.errors import collect_notices
from workbench.tokens import Encoder
from workbench.ui import messages
from workbench.ui.comparison import corpus_panels as panels
from workbench.ui.comparison.corpus_groups import group_panel
from workbench.ui.corpora.first_part import table_of
from workbench.ui.corpus_picker import ChosenCorpus

_READ = Cache[tuple[Documents, pd.DataFrame | None]](2, lambda read: 1, fewest=2)


def corpus_comparison(
    encoders: dict[str, Encoder], corpus: ChosenCorpus, *, open_text: Callable[[str], None]
) -> None:
    """`open_text` runs as a widget's callback, before the page is drawn again."""
    with messages.reporting():
        documents, table = _READ.get(
            (frozenset(enumerate(corpus.sources)), corpus.column), lambda: _read(corpus)
        )
        whole = not select(encoders, documents).chosen.all() and st.toggle(
            "Measure on the training text too",
            key="compare_whole_corpus",
            help="A tokenizer here was trained on this corpus, so only its held-out share is used.",
        )
        with st.spinner("Measuring"):
            comparison = comparison_of(encoders, documents, whole_corpus=whole)
        for failure in comparison.failures.values():
            messages.error(failure)
        if not comparison.measurements:
            return
        for note in comparison.selection.notes:
            messages.notice(note)
        panels.metrics_panel(comparison)
        options: dict[str, str | None] = {}
        if table is not None and (columns := group_columns(table)):
            options |= group_panel(comparison, table, columns)
        panels.lengths_panel(comparison)
        if len(comparison.measurements) > 1:
            panels.likeness_panel(comparison)
            panels.differences_panel(comparison, open_text)
        with st.expander("The same on the command line"):
            command = compare_command(comparison.encoders, corpus, options, whole_corpus=whole)
            st.code(command, "bash", wrap_lines=True)
            st.caption("A tokenizer that exists only on this page must be saved first.")


def compare_command(
    encoders: dict[str, Encoder],
    corpus: ChosenCorpus,
    options: dict[str, str | None],
    *,
    whole_corpus: bool,
) -> str:
    names = [
        f"{e.origin.source}@{e.origin.revision}" if e.origin.revision else name
        for name, e in encoders.items()
    ]
    flags = corpus.command_words("--corpus")
    flags += [f"--{key}={value}" for key, value in options.items() if value is not None]
    return shlex.join(["workbench", "compare", *names, *flags, *["--whole-corpus"] * whole_corpus])


def _read(corpus: ChosenCorpus) -> tuple[Documents, pd.DataFrame | None]:
    # The picker has already shown the reader's notices.
    with collect_notices():
        return documents_of(corpus.texts), table_of(corpus)
