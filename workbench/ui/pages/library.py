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
def _saved_summary(
    folder: Path, name: str, version: tuple[int, ...] | None
) -> tuple[str, str | None, str | None]:
    """What to say of it, its fingerprint if it opens, and its parent's. A version is read once."""
    try:
        encoder = Library(folder).open(name)
    except WorkbenchError as error:
        return str(error), None, None
    return summary(encoder), encoder.fingerprint, encoder.origin.parent


def _version(name: str) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = state.library().path(name).stat()
        return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


def _card(
    name: str,
    offered: str,
    about: str,
    *,
    opens: bool = True,
    saved: bool = False,
    parent: str | None = None,
) -> None:
    key = f"vocabulary_{fingerprint_of(name, saved)[:16]}"
    with st.container(border=True, key=key):
        words, actions = st.columns([5, 4], vertical_alignment="center")
        with words.container(gap="xsmall"):
            st.html(f"<strong><bdi>{html.escape(offered)}</bdi></strong>")
            if opens:
                st.text(about if parent is None else f"{about}\nParent: {parent}")
            else:
                messages.error(about)
        row = actions.container(horizontal=True, horizontal_alignment="right", gap="xsmall")
    if opens and row.button("Inspect", key=f"open_{key}"):
        state.choose_tokenizer(offered)
        st.switch_page(Path(__file__).with_name("inspect.py"))
    if opens and row.button("Export", key=f"export_{key}"):
        export_dialog(offered)
    if opens and row.button("Diff", key=f"diff_{key}"):
        # Imported late, so that the page does not wait for pandas.
        from workbench.ui.repair.diff_view import diff_dialog

        diff_dialog(offered, parent)
    if saved and row.button("Rename", key=f"rename_{key}"):
        rename_dialog(name)
    if saved and row.button("Delete", key=f"delete_{key}"):
        delete_dialog(name)


st.title("Library", anchor=False)
if imported := import_form(key=IMPORT_KEY):
    state.choose_tokenizer(imported)

st.subheader("Your vocabularies", anchor=False)
folder, names = state.library().folder, state.saved_names()
summaries = {name: _saved_summary(folder, name, _version(name)) for name in names}
known = [(sample_vocabulary(name).fingerprint, name) for name in SAMPLE_VOCABULARIES]
known += [(own, names[name]) for name, (_, own, _) in summaries.items() if own]
for name, (about, own, inherited) in summaries.items():
    parents = (other for mark, other in known if mark == inherited and other != names[name])
    _card(name, names[name], about, opens=bool(own), saved=True, parent=next(parents, None))
if not names:
    st.write("None yet. Whatever you train or import is kept here.")
st.text(f"Folder: {folder}")

st.subheader("Samples", anchor=False)
for name in SAMPLE_VOCABULARIES:
    _card(name, name, summary(sample_vocabulary(name)))

st.subheader("Well-known models", anchor=False)
for name, model in POPULAR.items():
    _card(name, name, f"{model} on the Hugging Face hub. It is fetched when first used.")
