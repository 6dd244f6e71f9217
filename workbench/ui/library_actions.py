"""What a visitor can do to the library: import, download, rename and delete."""

from pathlib import PurePath

import streamlit as st

from workbench.catalog.loading import load_bytes
from workbench.errors import WorkbenchError, collect_notices
from workbench.ui import messages, state
from workbench.ui.downloads import downloads

_NEWS = "library_news"


def importer() -> None:
    """The drop zone, and below it what came of the last change."""
    # A new key empties the uploader, so that no file is imported twice.
    key = f"library_drop_{st.session_state.setdefault('library_drops', 0)}"
    st.file_uploader(
        "Import a .subwords file from tensor2tensor or trax, or a .json file from this workbench",
        accept_multiple_files=True,
        key=key,
        on_change=_import,
        args=(key,),
    )
    with st.container():
        for show, text in st.session_state.pop(_NEWS, ()):
            show(text)


def _import(key: str) -> None:
    news = st.session_state.setdefault(_NEWS, [])
    for file in st.session_state.get(key) or ():
        with collect_notices() as notices:
            try:
                encoder = load_bytes(file.getvalue(), file.name)
                name = state.library().keep(_name_of(file.name), encoder)
            except WorkbenchError as error:
                news.append((messages.error, str(error)))
            else:
                state.choose_tokenizer(name)
                news.append((messages.success, f"Imported as “{name}”."))
        news += [(messages.notice, notice) for notice in notices]
    st.session_state["library_drops"] += 1


def _name_of(file_name: str) -> str:
    # In a name like `vocab.ende.32768`, the last part is no extension.
    known = PurePath(file_name).suffix.lower() in (".json", ".subwords", ".subword", ".txt")
    return file_name.rpartition(".")[0] if known else file_name


@st.dialog("Download", width="medium")
def download_dialog(name: str) -> None:
    st.text(name)
    with messages.reporting():
        if name in state.tokenizers():
            downloads(state.tokenizers()[name](), name, key="library")
        else:
            messages.error("It is no longer in the library. Reload the page.")


@st.dialog("Rename")
def rename_dialog(name: str) -> None:
    with st.form("rename", border=False):
        new = st.text_input("New name", name).strip()
        submitted = st.form_submit_button("Save the name", type="primary")
    if submitted:
        with messages.reporting():
            was_current = state.current_tokenizer_name() == name
            state.library().rename(name, new)
            if was_current:
                state.choose_tokenizer(new)
            _finish(f"Renamed “{name}” to “{new}”.")


@st.dialog("Delete this vocabulary?")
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
    st.session_state[_NEWS] = [(messages.success, text)]
    st.rerun()
