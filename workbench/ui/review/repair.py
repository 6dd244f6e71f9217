"""Repair: stage changes, see what they do, and save the result as a new tokenizer."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import streamlit as st

from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.analysis.review.edit_preview import Preview, id_map_file, preview
from workbench.editing.edit import can_edit
from workbench.editing.request import NO_CHANGES, EditRequest
from workbench.errors import collect_notices
from workbench.origin import Progress, within
from workbench.shell_commands import shell_command
from workbench.tokens import Encoder
from workbench.ui.review.fixes import changes_form, discard, key_of
from workbench.ui.session import jobs, state
from workbench.ui.widgets import messages
from workbench.ui.widgets.aligned_view import aligned_view
from workbench.ui.widgets.controls import private
from workbench.ui.widgets.corpus import ChosenCorpus
from workbench.ui.widgets.diff_view import diff_view
from workbench.ui.widgets.jobs import awaited, confirm
from workbench.ui.widgets.report import command_box, show_blocks, show_verdict

_JOB = "repair_job"
_KEPT = "repair_preview"
MOVE_EMBEDDINGS = """\
import numpy as np

id_map = np.load("id_map.npy")  # for each old id its new one, or -1
kept = id_map >= 0
new = np.tile(old.mean(axis=0), ({size}, 1))  # new tokens start at the mean
new[id_map[kept]] = old[kept]"""
_EXAMPLE_LENGTH = 300


class Outlook(NamedTuple):
    """Says which findings an edited tokenizer still has, under these settings of the review."""

    settings: Hashable
    lines: Callable[[Encoder, Progress], list[str]]


class Previewed(NamedTuple):
    preview: Preview
    notices: list[str]
    outlook: list[str]


def previewed(
    old: Encoder, changes: EditRequest, documents: Documents, outlook: Outlook | None
) -> Previewed | None:
    """None means that it has shown why there is no preview yet."""
    settings = outlook and outlook.settings
    asked = (old.fingerprint, old.origin, changes, documents.fingerprint, settings)

    def run(progress: Progress) -> Previewed:
        with collect_notices() as notices:
            made = preview(old, changes, documents.texts, within(progress, 0, 0.6))
        with collect_notices():
            lines = outlook.lines(made.encoder, within(progress, 0.6, 1)) if outlook else []
        return Previewed(made, notices, lines)

    kept: tuple[Hashable, Previewed] | None = st.session_state.get(_KEPT)
    if kept and kept[0] == asked:
        return kept[1]
    st.session_state.pop(_KEPT, None)
    if result := awaited(_JOB, "Previewing the changes", documents.positions, asked, run):
        st.session_state[_KEPT] = asked, result
    return result


def repair_panel(
    encoder: Encoder,
    name: str,
    corpus: ChosenCorpus | None,
    outlook: Outlook | None = None,
) -> None:
    if not can_edit(encoder):
        st.write(
            "This tokenizer cannot be edited. BPE, WordPiece, Unigram and the workbench's subword "
            "vocabularies can. Train a new one instead."
        )
        return
    with st.container():
        if encoder.origin.id_map:
            _id_map(encoder, "Move embeddings from its parent", "parent")
    changes = changes_form(encoder)
    if changes == NO_CHANGES:
        jobs.forget(_JOB)
        st.caption(
            "Choose a fix from a finding, pick tokens to remove, or fill in a box. You see "
            "the effect before anything is saved, and the original is never changed."
        )
        return
    with st.container(), messages.reporting():
        with collect_notices():
            documents = documents_of(corpus.texts if corpus else ())
        with st.container():
            made = previewed(encoder, changes, documents, outlook)
            messages.notices(made.notices if made else ())
        if made:
            result = made.preview
            report = result.report(made.outlook)
            show_verdict(report)
            show_blocks(report.section("metrics"), report.section("findings"))
            _examples(encoder, result, changes)
            diff_view(result.diff, key="repair")
            _id_map(result.encoder, "Move embeddings to the edited tokenizer", "preview")
            with st.expander("The same on the command line"):
                tokenizer = state.command_line_name(name) or "vocabulary.json"
                command_box(edit_command(tokenizer, changes, corpus))
            _save(encoder, name, result.encoder)
    st.button("Discard the changes", on_click=discard, args=(encoder,), type="tertiary")


def _examples(old: Encoder, result: Preview, changes: EditRequest) -> None:
    typed = [" ".join(changes.add_words)] if changes.add_words else []
    texts = [text[:_EXAMPLE_LENGTH] for text in (*typed, *result.examples, state.current_text())]
    text = st.selectbox(
        "Example",
        list(dict.fromkeys(texts)),
        accept_new_options=True,
        key=key_of(old, "example"),
        persist_state="session",
        help="The documents that change most. You can also type a text of your own.",
    )
    aligned_view({"Before": old, "After": result.encoder}, text or "", key="repair_aligned")


def _id_map(encoder: Encoder, title: str, key: str) -> None:
    with st.expander(title):
        st.download_button(
            "Download the id map",
            lambda: id_map_file(encoder.origin.id_map),
            "id_map.npy",
            icon=":material/download:",
            on_click="ignore",
            key=f"repair_id_map_{key}",
        )
        st.code(MOVE_EMBEDDINGS.format(size=encoder.vocab_size), "python", wrap_lines=True)
        st.caption("`old` is the embedding matrix, with a row for each old id.")


def _save(old: Encoder, name: str, new: Encoder) -> None:
    if new.fingerprint == old.fingerprint and new.origin.whole_words == old.origin.whole_words:
        messages.notice("These changes leave the tokenizer as it is, so there is nothing to save.")
        return
    default = f"{name}, edited"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.text_input(
            "Name in the library", placeholder=default, **private(key_of(old, "name"))
        )
        pressed = st.button("Save as a new tokenizer", type="primary")
    if pressed:
        saved = state.keep(wanted.strip() or default, new)
        state.choose_tokenizer(saved)
        confirm(f"Saved as “{saved}”, which is now the current tokenizer.")
        discard(old)
        st.rerun()


def edit_command(tokenizer: str, changes: EditRequest, corpus: ChosenCorpus | None) -> str:
    files = [*(corpus.command_words("--corpus") if corpus else ()), "-o", "edited.json"]
    return shell_command("edit", [tokenizer], changes.flags, files)
