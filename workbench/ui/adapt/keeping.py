"""Saving and exporting the adapted tokenizer, and the commands that would make it."""

from contextlib import suppress

import streamlit as st

from workbench.editing.request import EditRequest
from workbench.errors import WorkbenchError, collect_notices
from workbench.shell_commands import shell_command
from workbench.ui.adapt.changes import Adapted
from workbench.ui.adapt.model_folder import fitting_words
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import private
from workbench.ui.widgets.corpus import ChosenCorpus
from workbench.ui.widgets.corpus_picker import keep_sample
from workbench.ui.widgets.export_panel import export_panel
from workbench.ui.widgets.report import command_box

_SAVED = "adapt_saved"
_OUTPUT = "adapted.json"


def save_form(result: Adapted) -> None:
    default = _default_name(result)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.text_input("Name in the library", placeholder=default, **private("adapt_name"))
        pressed = st.button("Save", type="primary", key="adapt_save")
    with st.container(), messages.reporting():
        if pressed and not _already_saved_as(result):
            saved = state.keep(wanted.strip() or default, result.encoder)
            st.session_state[_SAVED] = saved, result.encoder.fingerprint
            keep_sample()
            # The picker above was drawn without it.
            st.rerun()
        if name := _saved_name(result):
            _offer_batches(name)


def _offer_batches(name: str) -> None:
    """Saving does not choose the tokenizer, so Batches would still give the old ids."""
    with st.container(horizontal=True, vertical_alignment="center"):
        messages.success(f"Saved in the library as “{name}”.")
        meaning = "Until you choose it, the other pages keep the tokenizer that you began with."
        if st.button("Use it in Batches", key="adapt_use", help=meaning):
            state.choose_tokenizer(name)
            st.switch_page(state.page_file("batches"))


def export_form(result: Adapted) -> None:
    st.subheader("Export", anchor=False)
    name = _saved_name(result) or _default_name(result)
    # The panel shows a command for any known name, so avoid another tokenizer's name.
    while not _saved_name(result) and name in state.tokenizers():
        name += " (unsaved)"
    export_panel(result.encoder, name, key="adapt")


def commands(result: Adapted, corpus: ChosenCorpus, model: str | None) -> None:
    old, size = result.curve.encoder, result.encoder.vocab_size
    extends = result.curve.direction == "extend"
    change = (
        EditRequest(extend_by=size - old.vocab_size) if extends else EditRequest(shrink_to=size)
    )
    tokenizer = state.command_line_name(state.current_tokenizer_name()) or "vocabulary.json"
    files = [*corpus.command_words("--corpus"), "-o", _OUTPUT]
    lines = [shell_command("edit", [tokenizer], change, files)]
    if model:
        lines.append(shell_command("adapt", [model, _OUTPUT], fitting_words(corpus)))
    st.subheader("The same on the command line", anchor=False)
    command_box("\n".join(lines))
    then = "" if model else f" `workbench adapt MODEL {_OUTPUT} -o FOLDER` then writes a model."
    st.caption(f"Run it in a folder that holds your files under these names.{then}")


def _default_name(result: Adapted) -> str:
    verb = "extended" if result.curve.direction == "extend" else "shrunk"
    return f"{state.current_tokenizer_name()[:60]}, {verb} to {result.encoder.vocab_size}"


def _saved_name(result: Adapted) -> str | None:
    name, fingerprint = st.session_state.get(_SAVED, (None, None))
    is_this = fingerprint == result.encoder.fingerprint and name in state.tokenizers()
    return str(name) if is_this else _already_saved_as(result)


def _already_saved_as(result: Adapted) -> str | None:
    """The name in the box, if the library has this very tokenizer under it, as after a reload."""
    name = st.session_state.get("adapt_name", "").strip() or _default_name(result)
    if shown := state.saved_names().get(name):
        with collect_notices(), suppress(WorkbenchError):
            if state.open_saved(name).fingerprint == result.encoder.fingerprint:
                return shown
    return None
