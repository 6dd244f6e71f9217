"""The whole-corpus half of Compare."""

from collections.abc import Callable

import streamlit as st

from workbench.analysis.compare.comparison import comparison_of
from workbench.analysis.measuring.unseen import MeasuredDocuments, select
from workbench.tokens import Encoder
from workbench.ui.compare import corpus_panels as panels
from workbench.ui.compare.command import compare_commands
from workbench.ui.compare.corpus_groups import group_panel
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpora.in_memory import loaded_corpus
from workbench.ui.widgets.corpus_picker import ChosenCorpus


def corpus_comparison(
    encoders: dict[str, Encoder], corpus: ChosenCorpus, *, open_text: Callable[[str], None]
) -> None:
    """`open_text` runs as a widget's callback, before the page is drawn again."""
    with messages.reporting():
        loaded = loaded_corpus(corpus)
        documents = loaded.documents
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
        _say_what_is_measured(comparison.selection)
        panels.metrics_panel(comparison)
        options: dict[str, str | None] = {}
        if loaded.group_columns:
            options |= group_panel(comparison, loaded.table, loaded.group_columns)
        panels.lengths_panel(comparison)
        if len(comparison.measurements) > 1:
            panels.likeness_panel(comparison)
            panels.differences_panel(comparison, open_text)
        with st.expander("The same on the command line"):
            flags = corpus.command_words("--corpus") + ["--whole-corpus"] * whole
            flags += [f"--{key}={value}" for key, value in options.items() if value is not None]
            commands = compare_commands(comparison.encoders, flags)
            st.code("\n".join(commands), "bash", wrap_lines=True)
            if commands[1:]:
                st.caption(
                    "The first lines train what exists only on this page. WordPiece and unigram "
                    "may come out a little differently; keep them in the library for exact figures."
                )


def _say_what_is_measured(measured: MeasuredDocuments) -> None:
    if measured.trained_on_it:
        for note in measured.notes:
            messages.notice(note)
    elif not (chosen := measured.chosen).all():
        st.caption(
            f"Measured on the {chosen.sum():,} of {len(chosen):,} documents that were held out "
            "from training."
        )
