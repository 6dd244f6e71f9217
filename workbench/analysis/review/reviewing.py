"""Running every check on a tokenizer, and reaching a verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from workbench.analysis.evidence.gathering import gather, notify_of
from workbench.analysis.measuring.documents import (
    CannotMeasureError,
    Documents,
    Whole,
    documents_of,
)
from workbench.analysis.measuring.group_labels import GroupChoice
from workbench.analysis.measuring.measurement import measure
from workbench.analysis.measuring.metrics import metrics_of, share
from workbench.analysis.measuring.sampling import read_or_sample, sample_note
from workbench.analysis.measuring.unseen import (
    MeasuredDocuments,
    is_unrecorded,
    learned_from,
    select,
)
from workbench.analysis.review.advice import advised, is_published
from workbench.analysis.review.checks import CHECKS
from workbench.analysis.review.checks.chat_template import untrained_markers
from workbench.analysis.review.checks.undertrained import embeddings_of, indicator_of, undertrained
from workbench.analysis.review.confirming import confirmation_of
from workbench.analysis.review.findings import GRADES, Finding, Fitness
from workbench.analysis.review.gate import read_baseline
from workbench.analysis.review.request import ReviewRequest, Thresholds
from workbench.analysis.review.result import REVIEWED, Review
from workbench.analysis.review.sign_off import sign_off_of
from workbench.analysis.review.subject import Subject, Tally
from workbench.analysis.review.verdict import certainty, verdict
from workbench.errors import Message, ModelError, SettingError, VocabularyError, notify
from workbench.files import PathLike
from workbench.options import named
from workbench.origin import Progress, ignore_progress
from workbench.running.model import check_causal
from workbench.running.worker import check_torch
from workbench.tokenizers.capabilities import chatting
from workbench.tokenizers.loading import as_encoder, load
from workbench.tokens import Encoder
from workbench.weights.source import locate
from workbench.wording import counted


def review(
    enc: Any,
    texts: Iterable[str] | Documents = (),
    *,
    groups: GroupChoice = None,
    keys: Iterable[object] | pd.DataFrame | None = None,
    thresholds: Thresholds | None = None,
    weights: PathLike | None = None,
    confirm: bool = False,
    fit_on: Iterable[str] | None = None,
    predictability: bool = False,
    robustness: bool = False,
    syntax: str | None = None,
    segmented_words: Any = None,
    most_characters: int | None = None,
    baseline: PathLike | Mapping[str, Any] | None = None,
    sign_off: bool = False,
    references: Mapping[str, Any] | Iterable[str] | None = None,
    progress: Progress = ignore_progress,
) -> Review:
    """Check an Encoder or a transformers tokenizer, and grade it on the texts.

    >>> wb.review(enc, texts).verdict
    'Needs 38% more tokens than a good tokenizer. 2 warnings.'

    Texts from `read_corpus` are grouped by their language column, or else by file. `groups` may be
    another column's name, a label for each text, or False for none. `keys` gives a value that a
    text shares with its translations, or is a table with such a column. Grades and metrics come
    from the texts that the tokenizer was not trained on, and findings from all of them. `weights`
    is a model's folder or hub name, for the check `undertrained`, and `confirm` prompts that model
    with the tokens found. docs/review.md lists the checks.

    `baseline` is an earlier review's JSON, as a path or parsed: `fails` then counts only what is
    new or worse. `sign_off` adds a comparison and an export's check to the report. `references`
    implies it, and gives the tokenizers to compare with, or their names.
    """
    if not isinstance(thresholds, Thresholds | None):
        raise SettingError(
            f"The thresholds are {thresholds!r:.60}.",
            "Give the thresholds as in wb.Thresholds(rare_count=10).",
        )
    changed = asdict(thresholds) if thresholds else None
    request = ReviewRequest(
        fit_on,
        predictability,
        robustness,
        syntax,
        segmented_words,
        groups,
        changed,
        weights,
        most_characters,
        confirm,
    )
    earlier = None if baseline is None else read_baseline(baseline)
    others = _references(references or {}) if sign_off or references is not None else None
    result = review_of(as_encoder(enc), texts, request.read(), keys, progress, others)
    return replace(result, baseline=earlier)


def _references(given: Mapping[str, Any] | Iterable[str]) -> dict[str, Encoder]:
    if isinstance(given, Mapping):
        return {str(name): as_encoder(each) for name, each in given.items()}
    names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return {str(name): load(name) for name in names}


def review_of(
    encoder: Encoder,
    texts: Iterable[str] | Documents,
    request: ReviewRequest,
    keys: Iterable[object] | pd.DataFrame | None = None,
    progress: Progress = ignore_progress,
    references: Mapping[str, Encoder] | None = None,
) -> Review:
    """With `references`, even none, the review is one to sign off."""
    limits, weights = Thresholds(**request.thresholds or {}), request.weights
    check_request(request)
    progress("Reading the corpus", None)
    tally = Tally(encoder)
    corpus, grouped = read_or_sample(
        texts, request.groups, keys, request.most_characters, progress, tally.add
    )
    whole = corpus.whole
    selection = select({REVIEWED: encoder}, corpus)
    progress("Encoding the corpus", 0.0)
    failure = ""
    try:
        if tally.failure:
            raise tally.failure
        measured = measure(
            encoder, corpus, lambda done: progress("Encoding the corpus", done * 0.4)
        )
    except VocabularyError as error:
        measured = measure(encoder, documents_of([]))
        failure = f"The corpus cannot be encoded. {error}"
    subject = Subject(
        encoder,
        limits,
        measured,
        grouped.labels if grouped else None,
        bool(selection.trained) and _is_whole_corpus(encoder, corpus),
        failure,
        unseen=~learned_from(encoder, corpus) if selection.trained and not failure else True,
        keys=grouped.keys if grouped else pd.DataFrame(),
        tally=tally if corpus.sample_of and not failure else None,
    )

    findings: list[Finding] = []
    skipped = {}
    for done, (name, check) in enumerate(CHECKS.items()):
        progress(f"Checking: {name}", 0.4 + 0.5 * done / len(CHECKS))
        try:
            findings += list(check(subject))
        except (CannotMeasureError, VocabularyError) as reason:
            skipped[name] = str(reason)
    embeddings = indicator = None
    if weights is not None:
        progress("Checking: undertrained", 0.9)
        try:
            embeddings = embeddings_of(encoder, weights, progress)
            indicator = indicator_of(subject, embeddings)
            findings += undertrained(subject, indicator)
        except (CannotMeasureError, ModelError) as reason:
            skipped["undertrained"] = str(reason)
    confirmation = None
    if request.confirm and indicator and indicator.candidates:
        confirmation = confirmation_of(indicator, weights, progress)
    elif request.confirm:
        notify(
            "The model was not asked, because there are no under-trained candidates.",
            "no-candidates",
        )
    if embeddings:
        findings += untrained_markers(subject, embeddings, indicator)
    published = is_published(encoder)
    findings = [_with_shares(finding, subject) for finding in findings]
    findings = list(advised(findings, encoder, published=published))
    if corpus.sample_of:
        findings = [_numbered_in(whole, finding) for finding in findings]
    findings.sort(key=lambda finding: finding.rank)
    fitness = _worst_first(subject.parts.main) if measured.documents.utf8_bytes.any() else ()

    progress("Measuring", 0.9)
    metrics, measured_on = {}, failure or "No corpus was given, or it holds no text."
    if measured.documents.utf8_bytes.any():
        metrics = metrics_of(measure(encoder, corpus.only(selection.chosen)))
        measured_on = _measured_on(selection, is_sample=bool(corpus.sample_of))
    how_sure = certainty(fitness, encoder.vocab_size, list(skipped), limits)
    if fitness and not selection.trained and is_unrecorded(encoder):
        how_sure += (
            " This machine has no record of its training text. If the corpus holds some of that, "
            "the grade is too good."
        )
    if subject.tally:
        note = sample_note(corpus, ", but each token's uses are counted in all of them")
        notify(note)
        how_sure = (
            f"Based on a sample of {len(corpus):,} of {whole.documents:,} documents. {how_sure}"
        )
    result = Review(
        verdict=verdict(findings, fitness),
        findings=tuple(findings),
        metrics=metrics,
        measured_on=measured_on,
        skipped=skipped,
        entries=subject.table,
        fingerprint=encoder.fingerprint,
        corpus_fingerprint=whole.fingerprint if len(corpus) else "",
        documents=whole.documents,
        thresholds=asdict(limits),
        fitness=fitness,
        certainty=how_sure,
        indicator=indicator,
        confirmation=confirmation,
        byte_level=subject.byte_level,
        published=published,
        has_template=chatting(encoder) is not None,
        sign_off=None if references is None else sign_off_of(encoder, corpus, references, progress),
    )
    evidence = gather(
        {REVIEWED: encoder}, corpus, selection, request, lambda stage, _: progress(stage, 0.95)
    )
    notify_of(evidence)
    progress("Done", 1.0)
    return result.with_evidence(evidence)


def check_request(request: ReviewRequest) -> None:
    """Refuse a model before anything is downloaded or measured."""
    source = None if request.weights is None else locate(request.weights)
    if request.confirm:
        if source is None:
            raise SettingError(
                "There is no model to ask.",
                Message("Give its folder or hub name as ", named(ReviewRequest, "weights"), "."),
            )
        check_torch("Asking the model to repeat its under-trained tokens")
        check_causal(source)


def _is_whole_corpus(encoder: Encoder, corpus: Documents) -> bool:
    """Whether it is all of the training text. On only a part, good tokens would look unused."""
    record = encoder.origin.corpus
    return record is not None and record.utf8_bytes == corpus.whole.utf8_bytes


def _numbered_in(whole: Whole, finding: Finding) -> Finding:
    examples = (
        e if e.label else replace(e, document=whole.rows[e.document]) for e in finding.examples
    )
    return replace(finding, examples=tuple(examples))


def _measured_on(selection: MeasuredDocuments, *, is_sample: bool) -> str:
    documents = counted(len(selection.chosen), "sampled document" if is_sample else "document")
    if selection.trained_on_it:
        return f"Measured on the training text ({documents}), so the figures look too good."
    if selection.trained:
        return f"Measured on the {selection.chosen.sum():,} of {documents} held out from training."
    return (
        f"Measured on {documents}." if is_sample else f"Measured on the whole corpus ({documents})."
    )


def _with_shares(finding: Finding, subject: Subject) -> Finding:
    """Unless its check says otherwise, a finding affects its tokens and their uses in the text."""
    harmless = finding.severity == "note" and not finding.actions
    if finding.text_share or finding.vocabulary_share or harmless or not finding.ids:
        return finding
    counts = subject.counts
    return replace(
        finding,
        text_share=share(counts[list(finding.ids)].sum(), counts.sum()),
        vocabulary_share=len(finding.ids) / len(counts),
    )


def _worst_first(parts: Sequence[Fitness]) -> tuple[Fitness, ...]:
    def rank(part: Fitness) -> tuple[int, float, float]:
        return GRADES.index(part.grade), -round(part.lost.value, 2), -part.cost.value

    return tuple(sorted(parts, key=rank))
