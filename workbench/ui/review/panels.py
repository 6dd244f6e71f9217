"""The Review page below its pickers."""

from contextlib import AbstractContextManager
from dataclasses import replace

import streamlit as st

from workbench.analysis.measuring.documents import Documents
from workbench.analysis.measuring.unseen import select
from workbench.analysis.review.edit_preview import what_remains
from workbench.analysis.review.request import ReviewRequest
from workbench.analysis.review.result import FOR_A_TRAINED_MODEL, REVIEWED, Review
from workbench.analysis.review.sign_off import USUAL_REFERENCES, sign_off_of
from workbench.report import Report
from workbench.shell_commands import flag_words, pinned, shell_command
from workbench.tokens import Encoder
from workbench.ui.review.asking import ask_the_model
from workbench.ui.review.fixes import finding_actions
from workbench.ui.review.repair import Outlook, repair_panel
from workbench.ui.review.running import awaited_review, choose_thresholds, reviewed
from workbench.ui.review.tokens import reviewed_tokens
from workbench.ui.review.turns import changed_turn
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import linked_tabs, private
from workbench.ui.widgets.corpus import ChosenCorpus, choose_groups, loaded_corpus
from workbench.ui.widgets.evidence import EvidencePanel
from workbench.ui.widgets.report import command_box, report_downloads, show_blocks, show_verdict
from workbench.ui.widgets.weights import choose_weights

_MOST_REFERENCES = 5


def review_panels(
    encoder: Encoder, corpus: ChosenCorpus | None, side: AbstractContextManager[object]
) -> None:
    """`side` takes the verdict and the settings, which a list of files must not push down."""
    name, loaded = state.current_tokenizer_name(), loaded_corpus(corpus)
    with side:
        groups, top = choose_groups(loaded, "review_group"), st.container()
        request = ReviewRequest(groups=groups, thresholds=choose_thresholds())
        weights = choose_weights(encoder, "Find under-trained tokens from a model's weights")
    with top:
        if (review := awaited_review(encoder, loaded, request, weights)) is None:
            return
        report = review.report()
        show_verdict(report)
    show_blocks(report.section("fitness"))
    _findings(encoder, review)
    review = ask_the_model(review, weights)
    show_blocks(report.section("skipped"))
    st.subheader("Repair", anchor=False)
    outlook = Outlook(
        (groups, weights, request.thresholds),
        lambda new, progress: what_remains(review, reviewed(new, loaded, request, progress)),
    )
    repair_panel(encoder, name, corpus, outlook)
    show_blocks(report.section("metrics"))
    evidence = _slow_measures(encoder, loaded.documents)
    st.subheader("Vocabulary", anchor=False)
    # Charts take a browser half a second, so only the open tab is drawn.
    tokens, charts = st.tabs(
        ["Every token", "Charts"], on_change="rerun", **linked_tabs("review_tab")
    )
    if tokens.open:
        with tokens.container(key="review_explorer"):
            reviewed_tokens(encoder, review, loaded.documents)
    elif section := report.section("charts"):
        with charts:
            show_blocks(*section.blocks)

    st.subheader("Report", anchor=False)
    st.caption(
        "The report adds reference tokenizers and the check of an export, which take some seconds. "
        "It quotes tokens and lines of the corpus, so read it before you share it."
    )
    references = _references()
    reachable = state.command_line_name(name)
    command = shell_command(
        "review",
        [pinned(reachable or "vocabulary.json", encoder.origin)],
        corpus.command_words("--corpus") if corpus else [],
        replace(request, weights=weights and weights.model, confirm=bool(review.confirmation)),
        evidence.flags,
        flag_words(("reference", state.command_line_name(each)) for each in references),
    )
    whole, corpus_name = review.with_evidence(evidence.results), corpus.name if corpus else ""

    def signed_off() -> Report:
        added = sign_off_of(encoder, loaded.documents, references)
        return replace(whole, sign_off=added).report(name, corpus_name, command)

    report_downloads(signed_off, "review")
    st.caption(
        "This command runs the same review. In CI, add `--report review.md`, and `--fail-on error` "
        "or `--baseline review.json`: with the JSON above, that fails only on what is new or worse."
    )
    command_box(command)
    if reachable is None:
        st.caption("This tokenizer exists only in the app. Export it as `vocabulary.json` first.")


def _references() -> dict[str, Encoder]:
    known, opened = state.tokenizers(), {}
    names = st.multiselect(
        "Reference tokenizers",
        list(known),
        placeholder=" and ".join(USUAL_REFERENCES),
        max_selections=_MOST_REFERENCES,
        # Enter would choose, and so download, every model that matches what was typed.
        select_all=False,
        **private("review_references", [], known, called="the reference tokenizers"),
    )
    for name in names:
        with messages.reporting():
            opened[name] = known[name]()
    return opened


def _findings(encoder: Encoder, review: Review) -> None:
    st.subheader("Findings", anchor=False)
    st.caption(
        "An error means that the tokenizer is broken or loses much of this text. A warning means "
        "wasted tokens, or worse results for some users. A note needs no action."
        if review.findings
        else "The checks found nothing."
    )
    if review.findings and review.published:
        st.caption(FOR_A_TRAINED_MODEL)
    for index, finding in enumerate(review.findings):
        with st.container(border=True):
            show_blocks(review.card(finding))
            changed_turn(encoder, finding, key=f"review_turn_{index}")
            finding_actions(encoder, finding, key=f"review_finding_{index}")


def _slow_measures(encoder: Encoder, documents: Documents) -> EvidencePanel:
    st.subheader("Beyond token counts", anchor=False)
    st.caption(
        "These slower measures show how well the ids predict each other, what a typo or capitals "
        "cost, and whether tokens follow the syntax of Python or JavaScript files."
    )
    encoders = {REVIEWED: encoder}
    panel = EvidencePanel.of("review_evidence", encoders, documents, select(encoders, documents))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for topic in ("predictability", "robustness", "syntax"):
            panel.button(topic)
    panel.uploads()
    with st.container():
        panel.details()
    return panel
