"""The chosen vocabulary, and what a visitor can do with it."""

import html
from pathlib import Path

import streamlit as st

from workbench.ui.library.listing import Details, LibraryRow
from workbench.ui.library.table import CHOSEN, show_row
from workbench.ui.server.classroom import visitor_limits
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import corpus_picker
from workbench.ui.widgets.export_panel import export_panel

_INSPECT = Path(__file__).parents[1] / "pages" / "inspect.py"
_CONFIRMATION = "library_confirmation"


def chosen_panel(row: LibraryRow) -> None:
    details = row.details or Details()
    with st.container(border=True, key="library_panel", gap="xsmall"):
        st.html(f"<strong><bdi>{html.escape(row.name)}</bdi></strong>")
        with st.container(horizontal=True, gap="xsmall"):
            if not details.fault:
                _uses(row)
            if row.owner == "user":
                if st.button("Rename", key="library_rename"):
                    _rename_dialog(row.saved_name)
                if st.button("Delete", key="library_delete"):
                    _delete_dialog(row.saved_name)
        if confirmation := st.session_state.pop(_CONFIRMATION, None):
            messages.success(confirmation)
        if details.fault:
            messages.error(details.fault)
        else:
            st.text(details.summary + (f"\nParent: {row.parent}" if row.parent else ""))


def _uses(row: LibraryRow) -> None:
    if st.button("Use", type="primary", key="library_use"):
        state.choose_tokenizer(row.name)
        _confirm(f"Every page now uses “{row.name}”.")
    if st.button("Inspect", key="library_inspect"):
        state.choose_tokenizer(row.name)
        st.switch_page(_INSPECT)
    if st.button("Export", key="library_open_export"):
        _export_dialog(row.name)
    if st.button("Diff", key="library_open_diff"):
        # Imported late, so that the page does not wait for pandas.
        from workbench.ui.widgets.diff_view import diff_dialog

        diff_dialog(row.name, row.parent)


@st.dialog("Export", width="medium", on_dismiss="rerun")
@visitor_limits()
def _export_dialog(name: str) -> None:
    st.text(name)
    with st.expander("Corpus to verify on"):
        corpus_picker()
    with messages.reporting():
        if name in state.tokenizers():
            export_panel(state.tokenizers()[name](), name, key="library", in_dialog=True)
        else:
            messages.error("It is no longer in the library. Reload the page.")


@st.dialog("Rename")
@visitor_limits()
def _rename_dialog(name: str) -> None:
    with st.form("rename", border=False):
        new = st.text_input("New name", name).strip()
        submitted = st.form_submit_button("Save the name", type="primary")
    if submitted:
        with messages.reporting():
            was_current = state.current_tokenizer_name() == state.saved_names().get(name)
            state.library().rename(name, new)
            offered = state.saved_names().get(new, new)
            if was_current:
                state.choose_tokenizer(offered)
            show_row(offered)
            _confirm(f"Renamed “{name}” to “{new}”.")


@st.dialog("Delete this vocabulary?")
@visitor_limits()
def _delete_dialog(name: str) -> None:
    st.text(name)
    st.write("Its file is removed from the disk. This cannot be undone.")
    with st.container(horizontal=True):
        if st.button("Keep it"):
            st.rerun()
        confirmed = st.button("Delete for good", type="primary")
    if confirmed:
        with messages.reporting():
            state.library().delete(name)
            st.session_state.pop(CHOSEN, None)
            _confirm(f"Deleted “{name}”.")


def _confirm(text: str) -> None:
    st.session_state[_CONFIRMATION] = text
    st.rerun()
