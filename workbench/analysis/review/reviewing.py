"""Running every check on a vocabulary, and reaching a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.analysis.measuring.measurement import measure
from workbench.analysis.measuring.metrics import metrics_of
from workbench.analysis.measuring.unseen import MeasuredDocuments, select
from workbench.analysis.review.checks import CHECKS
from workbench.analysis.review.findings import SEVERITIES, Finding, Review
from workbench.analysis.review.subject import CannotCheckError, Subject
from workbench.analysis.review.thresholds import Thresholds
from workbench.catalog.loading import as_encoder
from workbench.errors import SettingError, VocabularyError
from workbench.origin import Progress, ignore_progress
from workbench.wording import counted


def review(
    enc: Any,
    texts: Iterable[str] | Documents = (),
    *,
    groups: Iterable[str] | None = None,
    thresholds: Thresholds | None = None,
    progress: Progress = ignore_progress,
) -> Review:
    """Find the faults of an Encoder or a transformers tokenizer. docs/checks.md lists the checks.

    `groups` has a label, such as a language, for each text. Where the texts are the training
    corpus, the metrics come from its held-out share, and the evidence from all of it.
    """
    if not isinstance(thresholds, Thresholds | None):
        raise SettingError(
            f"The thresholds are {thresholds!r:.60}.",
            "Give the thresholds as in wb.Thresholds(rare_count=10).",
        )
    encoder, limits = as_encoder(enc), thresholds or Thresholds()
    progress("Reading the corpus", None)
    corpus = documents_of(texts)
    labels = _labels(groups, len(corpus))
    selection = select({"it": encoder}, corpus)
    progress("Encoding the corpus", 0.05)
    try:
        measured, failure = measure(encoder, corpus), ""
    except VocabularyError as error:
        measured, failure = measure(encoder, documents_of([])), f"The corpus failed. {error}"
    subject = Subject(encoder, limits, measured, labels, bool(selection.trained), failure)

    findings: list[Finding] = []
    skipped = {}
    for done, (name, check) in enumerate(CHECKS.items()):
        progress(f"Checking: {name}", 0.4 + 0.5 * done / len(CHECKS))
        try:
            findings += check(subject)
        except CannotCheckError as reason:
            skipped[name] = str(reason)
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))

    progress("Measuring", 0.9)
    metrics, measured_on = {}, failure or "No corpus was given, or it holds no text."
    if measured.documents.utf8_bytes.any():
        metrics = metrics_of(measure(encoder, corpus.only(selection.chosen)))
        measured_on = _measured_on(selection)
    result = Review(
        verdict=_verdict(findings, list(skipped)),
        findings=tuple(findings),
        metrics=metrics,
        measured_on=measured_on,
        skipped=skipped,
        entries=subject.table,
        fingerprint=encoder.fingerprint,
        corpus_fingerprint=corpus.fingerprint if len(corpus) else "",
        documents=len(corpus),
        thresholds=asdict(limits),
    )
    progress("Done", 1.0)
    return result


def _labels(groups: Iterable[str] | None, documents: int) -> list[str] | None:
    if groups is None:
        return None
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise SettingError(
            f"The groups are {groups!r:.40}.", "Give a label for each text, in a list."
        )
    labels = list(map(str, groups))
    if len(labels) != documents:
        raise SettingError(
            f"There are {len(labels):,} group labels for {documents:,} texts.",
            "Give one for each.",
        )
    return labels


def _measured_on(selection: MeasuredDocuments) -> str:
    documents = counted(len(selection.chosen), "document")
    if selection.trained_on_it:
        return f"Measured on the training text ({documents}), so the figures look too good."
    if selection.trained:
        return f"Measured on the {selection.chosen.sum():,} of {documents} held out from training."
    return f"Measured on the whole corpus ({documents})."


def _verdict(findings: Sequence[Finding], skipped: Sequence[str]) -> str:
    errors, warnings = (
        sum(finding.severity == severity for finding in findings) for severity in SEVERITIES[:2]
    )
    if errors:
        verdict = f"Not fit to train with: {counted(errors, 'error')} to mend first."
    elif warnings:
        verdict = f"Usable: no errors, but {counted(warnings, 'warning')} to weigh."
    elif skipped:
        verdict = "No errors or warnings so far."
    else:
        verdict = "Fit to train with: no errors or warnings."
    if skipped:
        verdict += f" {counted(len(skipped), 'check was', 'checks were')} left out: "
        verdict += ", ".join(skipped) + "."
    return verdict
