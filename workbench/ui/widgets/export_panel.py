"""Choosing a format, verifying the export on request, and handing it over."""

import streamlit as st

from workbench.errors import collect_notices
from workbench.exports.exporting import Verified, verified
from workbench.exports.formats import FORMATS
from workbench.library import file_stem
from workbench.shell_commands import shell_command
from workbench.text.samples import SAMPLES
from workbench.tokens import Encoder
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpora.first_part import first_part
from workbench.ui.widgets.corpus_picker import ChosenCorpus, current_corpus


def export_panel(encoder: Encoder, name: str, *, key: str) -> None:
    corpus = current_corpus()
    if corpus and corpus.texts.counts_files:
        # Counts have no text to verify on.
        corpus = None
    row = st.container(horizontal=True, vertical_alignment="bottom")
    format = row.selectbox(
        "Export format",
        list(FORMATS),
        format_func=lambda format: FORMATS[format].title,
        key=f"{key}_format",
        width=280,
    )
    pressed = row.button(
        "Verify and export",
        help="Loads the files back and compares their ids and settings with this tokenizer's.",
        key=f"{key}_verify",
    )
    st.caption(FORMATS[format].description)
    quoted = format != "subwords" or st.checkbox(
        "Quote entries",
        value=True,
        help="Quotes protect the white space in the entries of a .subwords file.",
        key=f"{key}_quoted",
    )
    if format == "csv" and corpus and not _counts_corpus(encoder, corpus, key):
        corpus = None
    # A result is shown only while everything that it was made from is still chosen.
    asked = (name, encoder.fingerprint, format, quoted, corpus and (corpus.sources, corpus.column))
    kept = f"{key}_export"
    if pressed:
        st.session_state.pop(kept, None)
        with messages.reporting(), collect_notices() as notices, st.spinner("Verifying"):
            texts = first_part(corpus).texts if corpus else None
            result = verified(encoder, format, texts, quoted)
            st.session_state[kept] = asked, result, notices
    if kept in st.session_state and st.session_state[kept][0] == asked:
        _, result, notices = st.session_state[kept]
        _show(result, notices, file_stem(name), corpus, key)
        if known_as := state.command_line_name(name):
            st.code(_command(known_as, format, quoted, corpus), "bash", wrap_lines=True)


def _counts_corpus(encoder: Encoder, corpus: ChosenCorpus, key: str) -> bool:
    """Whether a CSV is to count the corpus. The sample that the picker opens on is no choice."""
    chosen = corpus.name != next(iter(SAMPLES.values())).title
    training = "Training's" if encoder.origin.counts else "None, as training recorded none"
    counts = st.radio(
        "Counts",
        [training, "The current corpus's"],
        index=int(chosen),
        horizontal=True,
        key=f"{key}_counts_{chosen}",
    )
    return counts != training


def _show(
    result: Verified, notices: list[str], stem: str, corpus: ChosenCorpus | None, key: str
) -> None:
    report = result.report
    headline, *details = report.verification
    if report.unknown_tokens:
        headline += " Extend the vocabulary in Review, or export a Workbench file."
    if report.verified or not report.checks:
        messages.success(headline)
    else:
        # What came up while the files were made often tells why.
        messages.notice(" ".join([headline, *notices]))
        notices = []
    if corpus or report.checks:
        st.text("\n".join([f"Corpus: {corpus.name if corpus else 'none chosen'}", *details]))
    for notice in [*notices, *report.notices]:
        messages.notice(notice)
    ending = FORMATS[report.format].ending
    st.download_button(
        f"Download {ending}",
        result.as_one_file,
        f"{stem}{ending}",
        "application/octet-stream",
        type="primary",
        icon=":material/download:",
        on_click="ignore",
        key=f"{key}_download",
    )


def _command(tokenizer: str, format: str, quoted: bool, corpus: ChosenCorpus | None) -> str:
    flags = [f"--format={format}", *([] if quoted else ["--no-quotes"])]
    flags += corpus.command_words("--corpus") if corpus else []
    output = "vocabulary" + ("" if FORMATS[format].folder else FORMATS[format].ending)
    return shell_command("export", [tokenizer], [*flags, "-o", output])
