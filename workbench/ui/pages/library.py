"""Library: import, keep and export vocabularies."""

import html
from contextlib import suppress
from pathlib import Path

import streamlit as st

from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.errors import WorkbenchError
from workbench.tokens import Encoder, fingerprint_of
from workbench.ui import messages, state
from workbench.ui.importing.form import import_form
from workbench.ui.library_actions import IMPORT_KEY, delete_dialog, download_dialog, rename_dialog
from workbench.ui.provenance import provenance


def _summary(encoder: Encoder) -> str:
    return f"{encoder.vocab_size:,} entries. {provenance(encoder.origin)}"


@st.cache_data(max_entries=1000, show_spinner=False)
def _saved_summary(name: str, version: tuple[int, ...] | None) -> str:
    return _summary(state.library().open(name))


def _version(name: str) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = state.library().path(name).stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


def _card(name: str, *, saved: bool) -> None:
    key = f"vocabulary_{fingerprint_of(name, saved)[:16]}"
    with st.container(border=True, key=key):
        about, actions = st.columns([5, 4], vertical_alignment="center")
        with about.container(gap="xsmall"):
            st.html(f"<strong><bdi>{html.escape(name)}</bdi></strong>")
            opens = True
            try:
                st.text(
                    _saved_summary(name, _version(name))
                    if saved
                    else _summary(sample_vocabulary(name))
                )
            except WorkbenchError as error:
                opens = False
                messages.error(str(error))
        row = actions.container(horizontal=True, horizontal_alignment="right", gap="xsmall")
    if opens and row.button("Inspect", key=f"open_{key}"):
        state.choose_tokenizer(name)
        st.switch_page(Path(__file__).with_name("inspect.py"))
    if opens and row.button("Download", key=f"download_{key}"):
        download_dialog(name)
    if saved and row.button("Rename", key=f"rename_{key}"):
        rename_dialog(name)
    if saved and row.button("Delete", key=f"delete_{key}"):
        delete_dialog(name)


st.title("Library", anchor=False)
if imported := import_form(key=IMPORT_KEY):
    state.choose_tokenizer(imported)

st.subheader("Your vocabularies", anchor=False)
names = state.library().names()
for name in names:
    _card(name, saved=True)
if not names:
    st.write("None yet. Whatever you train or import is kept here.")
st.text(f"Folder: {state.library().folder}")

st.subheader("Samples", anchor=False)
for name in SAMPLE_VOCABULARIES:
    if name not in names:
        _card(name, saved=False)
