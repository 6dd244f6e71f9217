"""An edit, with what it does to the metrics of text that it did not learn from."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.compare.diff import Diff, diff
from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.analysis.measuring.measurement import measure
from workbench.analysis.measuring.metric_labels import FORMATS, LABELS
from workbench.analysis.measuring.metrics import metrics_of
from workbench.analysis.measuring.unseen import is_enough_for_figures, select, trial_documents
from workbench.analysis.review.findings import Finding
from workbench.analysis.review.result import MAIN_METRICS, Review
from workbench.editing.edit import apply_edit, editor_of, spare_ids, takes_whole_words
from workbench.editing.editor import Editor
from workbench.editing.request import EditRequest
from workbench.errors import Message, SettingError, collect_notices, notify
from workbench.origin import Progress, ignore_progress, within
from workbench.report import Cell, Report, Section, Table, Text, figure
from workbench.tokens import Encoder
from workbench.wording import counted, exact_share

_EXAMPLES = 8
_DOCUMENTS_FOR_A_RATE = 30
_JUDGED_BY_USE = ("unused", "concentrated", "undertrained")
_METRICS = ["tokens", "bytes_per_token", "fertility", "escape_rate", "utilisation", "round_trip"]


@dataclass(frozen=True, eq=False)
class Preview:
    """The result of an edit, for the command and the page."""

    old: Encoder
    encoder: Encoder
    diff: Diff
    measured_on: str
    # The rows `before` and `after`, with columns of `compare`. Empty with too little text.
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The measured documents whose number of tokens changes most, for their length.
    examples: Sequence[str] = ()

    @property
    def verdict(self) -> str:
        old, new = self.old.vocab_size, self.encoder.vocab_size
        size = f"The vocabulary goes from {old:,} to {new:,} tokens"
        if old == new:
            size = f"The vocabulary stays at {new:,} tokens"
        if self.metrics.empty:
            return f"{size}."
        before, after = self.metrics["tokens"]
        if before == after or not before:
            return f"{size}, and the text needs {counted(after, 'token')}."
        share = exact_share(abs(after / before - 1))
        return f"{size}, and the text needs {share} {'more' if after > before else 'fewer'} tokens."

    def report(self, remaining: Sequence[str] = ()) -> Report:
        """`remaining` are the lines of `what_remains`."""
        sizes = self.old.vocab_size, self.encoder.vocab_size
        rows: dict[str, list[Cell]] = {
            name: [LABELS[name], *(figure(value, FORMATS[name]) for value in self.metrics[name])]
            for name in self.metrics.columns
        }
        main: list[list[Cell]] = [
            ["Vocabulary size", *sizes],
            *(rows[name] for name in MAIN_METRICS if name in rows),
        ]
        rest = [row for name, row in rows.items() if name not in MAIN_METRICS]
        header = ["", "Before", "After"]
        folded = Section("All metrics", [Table(header, rest)] if rest else [], folded=True)
        blocks = [
            Section("", [Table(header, main), folded], key="metrics"),
            Section("Findings", list(map(Text, remaining)), key="findings"),
            Section("", [*self.diff.token_sections(5), Text(self.diff.summary)], key="diff"),
        ]

        def record() -> dict[str, Any]:
            return {
                "vocab_size": dict(zip(("before", "after"), sizes, strict=True)),
                "metrics": self.metrics.to_dict(),
                "measured_on": self.measured_on,
                "findings": list(remaining),
            }

        return Report("Edit", self.verdict, blocks, self.measured_on, record=record)


def preview(
    old: Encoder,
    request: EditRequest,
    texts: Iterable[str] = (),
    progress: Progress = ignore_progress,
) -> Preview:
    """Make the edit, and measure it on text that it did not learn from."""
    corpus = documents_of(texts)
    learned_from = corpus.texts if request.learns and len(corpus) else None
    progress("Reading the vocabulary", 0.0)
    editor = editor_of(old)
    new = apply_edit(old, request, learned_from, within(progress, 0, 0.45), editor).encoder
    progress("Comparing the two", 0.45)
    difference = diff(old, new, corpus)
    if not corpus.utf8_bytes.any():
        return Preview(old, new, difference, "Give a corpus to see the metrics.")
    judged, documents, measured_on = _fair_test(
        old, new, editor, request, corpus, within(progress, 0.5, 0.9)
    )
    if documents is None:
        return Preview(old, new, difference, measured_on)
    progress("Measuring", 0.9)
    before, after = measure(old, documents), measure(judged, documents)
    metrics = pd.DataFrame([metrics_of(before), metrics_of(after)], index=["before", "after"])
    if len(documents) < len(corpus):
        # A few documents can miss a loss, or overstate it.
        sampled = metrics["round_trip"] if len(documents) >= _DOCUMENTS_FOR_A_RATE else 1.0
        whole = [measure(each, corpus).round_trips.mean() for each in (old, new)]
        metrics["round_trip"] = np.minimum(sampled, whole)
        if min(whole) < 1:
            measured_on += " The round trip is checked on the whole corpus."
    gaps = np.abs(before.pieces.lengths - after.pieces.lengths) / (before.pieces.lengths + 20)
    widest = np.argsort(-gaps, kind="stable")[:_EXAMPLES].tolist()
    examples = list(dict.fromkeys(documents.texts[row] for row in widest if gaps[row]))
    return Preview(old, new, difference, measured_on, metrics[_METRICS], examples)


def _fair_test(
    old: Encoder,
    new: Encoder,
    editor: Editor,
    request: EditRequest,
    corpus: Documents,
    progress: Progress,
) -> tuple[Encoder, Documents | None, str]:
    """The tokenizer to measure, the documents to measure it on, and a sentence about them."""
    selection = select({"before": old, "after": new}, corpus)
    if not selection.trained:
        return new, corpus, f"Measured on all {counted(len(corpus), 'document')}."
    unseen = selection.chosen
    if not selection.trained_on_it and is_enough_for_figures(corpus, unseen):
        words = f"Measured on the {unseen.sum():,} documents held out from training."
        return new, corpus.only(unseen), words
    if not request.learns:
        return new, corpus, "Measured on the training text, so the figures look too good."
    held = trial_documents(old, corpus)
    if not is_enough_for_figures(corpus, held):
        words = "Too little text to measure this edit on unseen documents."
        return new, None, f"{words} Add more documents."
    with collect_notices():
        trial = apply_edit(old, request, corpus.only(~held).texts, progress, editor).encoder
    words = (
        f"Measured on {held.sum():,} documents, using a trial of this edit that learns only from "
        f"the other {(~held).sum():,}. The saved tokenizer learns from them all."
    )
    if "before" in selection.trained_on_it:
        words += " This is the original's training text, so the figures look too good."
    return trial, corpus.only(held), words


def what_remains(before: Review, after: Review) -> list[str]:
    """The errors and warnings that an edit fixes, leaves and adds, a line for each."""
    old, new = ([f for f in each.findings if f.severity != "note"] for each in (before, after))
    was, is_still = ({finding.check for finding in each} for each in (old, new))
    lines = [
        f"{'Remains' if f.check in was else 'New'}: {f.severity} {f.check}. {f.message}"
        for f in new
    ]
    if "undertrained" in was and after.indicator is None:
        was.remove("undertrained")
        lines.append("Not checked again: undertrained. It needs weights adapted to the edit.")
    if fixed := sorted(was - is_still - after.skipped.keys()):
        lines.insert(0, f"Fixed: {', '.join(fixed)}.")
    return lines if new else [*lines, "No error or warning remains."]


def ids_found(encoder: Encoder, reviewed: Review, checks: Sequence[str]) -> list[int]:
    """The ids to remove for these checks of a review."""
    removable = [finding for finding in reviewed.findings if "remove" in finding.actions]
    names = list(dict.fromkeys(finding.check for finding in removable))
    for check in checks:
        if check in reviewed.skipped:
            raise SettingError(
                Message(f"The check {check!r} could not run. ", reviewed.skipped[check]),
                "Fix that, or leave the check out.",
            )
        if check not in names:
            fix = f"Choose from {', '.join(names)}." if names else "No check does, so leave it out."
            raise SettingError(f"No check called {check!r} finds tokens to remove.", fix)
    found: list[int] = []
    for finding in removable:
        if finding.check in checks:
            found += (ids := ids_to_remove(encoder, finding))
            if kept := len(finding.ids) - len(ids):
                notify(
                    f"{kept:,} of the {len(finding.ids):,} tokens that {finding.check!r} finds are "
                    "kept. They are whole words that you added, or are needed to make others.",
                    "tokens-kept",
                )
    return found


def ids_to_remove(encoder: Encoder, finding: Finding) -> tuple[int, ...]:
    """Words that must stay whole are kept, and so are the tokens that make them.

    A BPE token that is only a step towards others is never emitted, and yet is needed.
    """
    whole, tokens = set(encoder.origin.whole_words), encoder.token_strings
    # Of a word that is listed twice, the spare copy may go.
    ids = [i for i in finding.ids if tokens[i] not in whole or finding.check == "duplicate"]
    if takes_whole_words(encoder, ids):
        return tuple(spare_ids(encoder, ids))
    spare = spare_ids(encoder, ids) if finding.check in _JUDGED_BY_USE else ids
    # All of GPT-2's under-trained tokens are such steps, so what they make is removed too.
    return tuple(spare or (ids if finding.check == "undertrained" else ()))


def id_map_file(id_map: Sequence[int]) -> bytes:
    file = io.BytesIO()
    np.save(file, np.array(id_map, np.int32))
    return file.getvalue()
