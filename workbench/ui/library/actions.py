"""What a visitor can do to the library: export, rename and delete."""

import streamlit as st

from workbench.ui.server.classroom import visitor_limits
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import corpus_picker
from workbench.ui.widgets.export_panel import export_panel
from workbench.ui.widgets.importing.form import announce

IMPORT_KEY = "library_import"


@st.dialog("Export", width="medium")
@visitor_limits()
def export_dialog(name: str) -> None:
    st.text(name)
    with st.expander("Corpus to verify on"):
        corpus_picker()
    with messages.reporting():
        if name in state.tokenizers():
            export_panel(state.tokenizers()[name](), name, key="library")
        else:
            messages.error("It is no longer in the library. Reload the page.")


@st.dialog("Rename")
@visitor_limits()
def rename_dialog(name: str) -> None:
    with st.form("rename", border=False):
        new = st.text_input("New name", name).strip()
        submitted = st.form_submit_button("Save the name", type="primary")
    if submitted:
        with messages.reporting():
            was_current = state.current_tokenizer_name() == state.saved_names().get(name)
            state.library().rename(name, new)
            if was_current:
                state.choose_tokenizer(state.saved_names().get(new, new))
            _finish(f"Renamed “{name}” to “{new}”.")


@st.dialog("Delete this vocabulary?")
@visitor_limits()
def delete_dialog(name: str) -> None:
    st.text(name)
    st.write("Its file is removed from the disk. This cannot be undone.")
    with st.container(horizontal=True):
        if st.button("Keep it"):
            st.rerun()
        confirmed = st.button("Delete for good", type="primary")
    if confirmed:
        with messages.reporting():
            state.library().delete(name)
            _finish(f"Deleted “{name}”.")


def _finish(text: str) -> None:
    announce(text, key=IMPORT_KEY)
    st.rerun()
