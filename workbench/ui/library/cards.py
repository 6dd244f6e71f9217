"""A card for each vocabulary on offer, with what can be done to it."""

import html
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from workbench.adapters.openai import NAMES as ENCODINGS
from workbench.analysis.measuring.cache import KEPT_SECONDS
from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.errors import WorkbenchError
from workbench.tokens import fingerprint_of
from workbench.ui.library.actions import delete_dialog, export_dialog, rename_dialog
from workbench.ui.server.classroom.rules import as_host
from workbench.ui.server.classroom.visitor_libraries import VisitorLibrary
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.provenance import summary

_INSPECT = Path(__file__).parents[1] / "pages" / "inspect.py"


@st.cache_data(max_entries=1000, ttl=KEPT_SECONDS, show_spinner=False)
def _saved_summary(
    folder: Path, name: str, version: tuple[int, ...] | None
) -> tuple[str, str | None, str | None]:
    """What to say of it, its fingerprint if it opens, and its parent's. A version is read once."""
    try:
        encoder = as_host(partial(state.library().open, name))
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
    editable: bool = False,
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
        st.switch_page(_INSPECT)
    if opens and row.button("Export", key=f"export_{key}"):
        export_dialog(offered)
    if opens and row.button("Diff", key=f"diff_{key}"):
        # Imported late, so that the page does not wait for pandas.
        from workbench.ui.widgets.diff_view import diff_dialog

        diff_dialog(offered, parent)
    if editable and row.button("Rename", key=f"rename_{key}"):
        rename_dialog(name)
    if editable and row.button("Delete", key=f"delete_{key}"):
        delete_dialog(name)


def saved_cards() -> None:
    """The user's own vocabularies, and in a classroom the host's."""
    library, names = state.library(), state.saved_names()
    summaries = {name: _saved_summary(library.folder, name, _version(name)) for name in names}
    known = [(sample_vocabulary(name).fingerprint, name) for name in SAMPLE_VOCABULARIES]
    known += [(own, names[name]) for name, (_, own, _) in summaries.items() if own]

    def saved_card(name: str, *, editable: bool) -> None:
        about, own, inherited = summaries[name]
        parents = (other for mark, other in known if mark == inherited and other != names[name])
        parent = next(parents, None)
        _card(
            name, names[name], about, opens=bool(own), saved=True, editable=editable, parent=parent
        )

    st.subheader("Your vocabularies", anchor=False)
    yours = [
        name for name in names if not isinstance(library, VisitorLibrary) or library.is_own(name)
    ]
    for name in yours:
        saved_card(name, editable=True)
    if not yours:
        st.write("None yet. Whatever you train or import is kept here.")
    if not isinstance(library, VisitorLibrary):
        st.text(f"Folder: {library.folder}")

    if hosts := [name for name in names if name not in yours]:
        st.subheader("From the host", anchor=False)
        for name in hosts:
            saved_card(name, editable=False)


def sample_cards() -> None:
    st.subheader("Samples", anchor=False)
    for name in SAMPLE_VOCABULARIES:
        _card(name, name, summary(sample_vocabulary(name)))


def model_cards() -> None:
    if models := state.models():
        st.subheader("Well-known models", anchor=False)
    for name, model in models.items():
        place = "from tiktoken" if model in ENCODINGS else "on the Hugging Face hub"
        _card(name, name, f"{model} {place}. It is fetched when first used.")
