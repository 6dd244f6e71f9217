"""Library: import, keep and export vocabularies."""

import html
from contextlib import suppress
from pathlib import Path

import streamlit as st

from workbench.adapters.hub import POPULAR
from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.errors import WorkbenchError
from workbench.library import Library
from workbench.tokens import fingerprint_of
from workbench.ui import messages, state
from workbench.ui.importing.form import import_form
from workbench.ui.library_actions import IMPORT_KEY, delete_dialog, export_dialog, rename_dialog
from workbench.ui.provenance import summary


@st.cache_data(max_entries=1000, show_spinner=False)
def _saved_summary(folder: Path, name: str, version: tuple[int, ...] | None) -> tuple[bool, str]:
    """Whether it opens, and what to say of it. Each version of a file is read once, even if bad."""
    try:
        return True, summary(Library(folder).open(name))
    except WorkbenchError as error:
        return False, str(error)


def _version(name: str) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = state.library().path(name).stat()
        return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


def _card(name: str, offered: str, about: str, *, opens: bool = True, saved: bool = False) -> None:
    key = f"vocabulary_{fingerprint_of(name, saved)[:16]}"
    with st.container(border=True, key=key):
        words, actions = st.columns([5, 4], vertical_alignment="center")
        with words.container(gap="xsmall"):
            st.html(f"<strong><bdi>{html.escape(offered)}</bdi></strong>")
            if opens:
                st.text(about)
            else:
                messages.error(about)
        row = actions.container(horizontal=True, horizontal_alignment="right", gap="xsmall")
    if opens and row.button("Inspect", key=f"open_{key}"):
        state.choose_tokenizer(offered)
        st.switch_page(Path(__file__).with_name("inspect.py"))
    if opens and row.button("Export", key=f"export_{key}"):
        export_dialog(offered)
    if saved and row.button("Rename", key=f"rename_{key}"):
        rename_dialog(name)
    if saved and row.button("Delete", key=f"delete_{key}"):
        delete_dialog(name)


st.title("Library", anchor=False)
if imported := import_form(key=IMPORT_KEY):
    state.choose_tokenizer(imported)

st.subheader("Your vocabularies", anchor=False)
folder, names = state.library().folder, state.saved_names()
for name, offered in names.items():
    opens, about = _saved_summary(folder, name, _version(name))
    _card(name, offered, about, opens=opens, saved=True)
if not names:
    st.write("None yet. Whatever you train or import is kept here.")
st.text(f"Folder: {folder}")

st.subheader("Samples", anchor=False)
for name in SAMPLE_VOCABULARIES:
    _card(name, name, summary(sample_vocabulary(name)))

st.subheader("Well-known models", anchor=False)
for name, model in POPULAR.items():
    _card(name, name, f"{model} on the Hugging Face hub. It is fetched when first used.")
