"""Several tokenizers measured on the same documents. Python, the command and the page show this."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.compare import charts
from workbench.analysis.compare.differences import boundary_agreement, vocabulary_overlap
from workbench.analysis.compare.request import CompareRequest
from workbench.analysis.compare.rows import named_encoders
from workbench.analysis.compare.scorecard import Answer, answers_of, cost_ranking, scorecard_section
from workbench.analysis.evidence.gathering import gather, notify_of
from workbench.analysis.evidence.ranking import Ranking
from workbench.analysis.evidence.results import (
    Evidence,
    columns_of,
    evidence_record,
    evidence_sections,
)
from workbench.analysis.measuring.documents import Documents
from workbench.analysis.measuring.group_labels import GroupChoice, GroupLabels
from workbench.analysis.measuring.groups import GroupCosts, group_costs
from workbench.analysis.measuring.measurement import Measurement, measure_each
from workbench.analysis.measuring.metric_labels import FORMATS, LABELS, TERMS
from workbench.analysis.measuring.metrics import metrics_of, share
from workbench.analysis.measuring.sampling import read_or_sample, sample_note
from workbench.analysis.measuring.unseen import MeasuredDocuments, listed, select
from workbench.errors import CorpusError, Message, SettingError, VocabularyError, notify
from workbench.options import named
from workbench.origin import Progress, ignore_progress
from workbench.report import Block, Chart, Code, Report, Section, Table, Text, Tone, figure
from workbench.tokens import Encoder
from workbench.wording import counted

# The others are under "All metrics". Loss stays beside the count, since losing text saves tokens.
_MAIN_METRICS = ["tokens", "bytes_per_token", "loss_rate", "round_trip", "vocab_size"]
_HEADINGS = LABELS | {"tokenizer": "Tokenizer", "group": "Group"}
_MOST_GROUPS_DRAWN = 60
_CERTAINTY = {
    "beyond_noise": "The lead is more than noise, but fewer tokens do not prove a better model.",
    "within_noise": "The lead is within the noise, so other documents could reverse it.",
    "too_few_documents": "There are too few documents to tell the lead from noise.",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    encoders: dict[str, Encoder]
    corpus: Documents
    selection: MeasuredDocuments
    measurements: dict[str, Measurement]
    # An error for each tokenizer that could not encode the corpus, and was left out.
    failures: dict[str, Message]
    metrics: pd.DataFrame
    groups: GroupCosts | None = None
    evidence: Evidence = field(default_factory=dict)

    def with_groups(self, labels: GroupLabels | None, reference: str | None = None) -> "Comparison":
        if labels is None:
            return self
        measured = self.encoders, self.measurements, self.corpus, self.selection
        return replace(self, groups=group_costs(*measured, labels, reference))

    @cached_property
    def answers(self) -> dict[str, Answer]:
        return answers_of(self.measurements, self.selection, self.groups, self.evidence)

    @cached_property
    def cost(self) -> Ranking:
        """A tokenizer that loses text, or was trained on it, is not ranked."""
        return cost_ranking(self.measurements, self.selection)

    @cached_property
    def agreement(self) -> tuple[pd.DataFrame, list[str]]:
        return boundary_agreement(self.measurements)

    @cached_property
    def overlap(self) -> pd.DataFrame:
        return vocabulary_overlap(self.encoders)

    @property
    def document_tokens(self) -> pd.DataFrame:
        counts = {name: measured.pieces.lengths for name, measured in self.measurements.items()}
        numbers = np.array(self.corpus.whole.rows)[self.selection.chosen] + 1
        return pd.DataFrame(counts, index=pd.Index(numbers, name="document"))

    @property
    def verdict(self) -> str:
        if self.cost.outcome == "no_ranking":
            return "There is no winner, because fewer than two tokenizers can be ranked."
        if self.cost.outcome == "tie":
            return f"{listed(self.cost.leaders)} tie for the fewest tokens."
        first, second = self.cost.ranked[:2]
        saving = 1 - share(self.metrics["tokens"][first], self.metrics["tokens"][second])
        return f"{first!r} needs {saving:.1%} fewer tokens than {second!r}, the runner-up."

    @property
    def certainty(self) -> str:
        """How far to trust the verdict, and which tokenizers it leaves out."""
        return f"{_CERTAINTY.get(self.cost.outcome, '')} {self.cost.exclusions}".strip()

    @property
    def warnings(self) -> list[Message]:
        return [*self._notes, *(self.groups.warnings if self.groups else ())]

    @property
    def _notes(self) -> list[Message]:
        sampled = [sample_note(self.corpus)] if self.corpus.sample_of else []
        return [*sampled, *self.selection.notes]

    def table(self) -> pd.DataFrame:
        """The metrics, with the columns of the slow measures."""
        table = self.metrics.copy()
        if self.evidence:
            rows = [columns_of(self.evidence, name) for name in table.index]
            table = table.join(pd.DataFrame(rows, index=table.index, dtype=float))
            table.attrs["evidence"] = evidence_record(self.evidence)
        if self.groups:
            table.attrs |= self.groups.record()
        return table

    def record(self) -> dict[str, Any]:
        agreement, skipped = self.agreement
        notes = [*self.warnings, *skipped]
        if self.groups and self.groups.gini:
            notes.append(self.groups.reason)
        return {
            "corpus": {
                "fingerprint": self.corpus.whole.fingerprint,
                "documents": self.corpus.whole.documents,
                "measured_documents": int(self.selection.chosen.sum()),
                "training_text_of": self.selection.trained_on_it,
            },
            "fingerprints": {name: each.fingerprint for name, each in self.encoders.items()},
            "verdict": self.verdict,
            "certainty": self.certainty,
            "metrics": {
                name: metrics | columns_of(self.evidence, str(name))
                for name, metrics in self.metrics.to_dict("index").items()
            },
            "boundary_agreement": agreement.to_dict("index"),
            "vocabulary_overlap": self.overlap.to_dict("index"),
            **(self.groups.record() if self.groups else {}),
            "scorecard": {question: each.record() for question, each in self.answers.items()},
            "evidence": evidence_record(self.evidence),
            "notes": notes,
        }

    def summary(self, corpus_name: str) -> Report:
        """The start of the report: the verdict, what was measured, the scorecard and metrics."""
        blocks: list[Block] = [Text(each, "error", "Error") for each in self.failures.values()]
        if self.selection.chosen.all() and not self.corpus.sample_of:
            blocks.append(Text(f"Measured on {counted(len(self.corpus), 'document')}.", "quiet"))
        for note in self._notes:
            is_warning = note.code == "training-text"
            blocks.append(Text(note, "warning", "Warning") if is_warning else Text(note, "quiet"))
        blocks += [scorecard_section(self.answers), self._metrics_section()]
        tone: Tone = "good" if self.cost.outcome == "beyond_noise" else "plain"
        title = f"Comparison on {corpus_name}"
        return Report(title, self.verdict, blocks, self.certainty, tone, self.record)

    def report(self, corpus_name: str, commands: Sequence[str]) -> Report:
        """`commands` make the same comparison again."""
        fingerprints = [[name, each.fingerprint] for name, each in self.encoders.items()]
        corpus = ["The corpus", self.corpus.whole.fingerprint]
        again: list[Block] = [
            Code("\n".join(commands)),
            Table(["", "Fingerprint"], [corpus, *fingerprints], left=2),
        ]
        summary = self.summary(corpus_name)
        blocks = [
            *summary.blocks,
            *self.length_charts(),
            Section("Tokens by group", self.group_blocks()),
            *evidence_sections(self.evidence),
            Section("What they have in common", self.pair_blocks(), folded=True),
            Section("How to reproduce", again, folded=True),
        ]
        return replace(summary, blocks=blocks)

    def _metrics_section(self) -> Section:
        keys = list(self.metrics.columns)
        if self.answers["numbers"].ranking is None:
            keys.remove("digit_f1")
        rows = [
            [LABELS[key], *(figure(value, FORMATS[key]) for value in self.metrics[key])]
            for key in keys
        ]
        meanings = [Text(TERMS[key].meaning, "quiet", LABELS[key]) for key in keys]
        everything: list[Block] = [Table(["", *self.metrics.index], rows), *meanings]
        main = Table.of(self.metrics[_MAIN_METRICS].reset_index(), 1, _HEADINGS, FORMATS)
        return Section(
            "Metrics", [main, Section("All metrics", everything, folded=True)], key="metrics"
        )

    def length_charts(self) -> list[Chart]:
        lossy = [name for name, measured in self.measurements.items() if measured.loses_text]
        return [
            Chart(
                "Cost",
                "Each line is a 95% interval. A tokenizer that loses text can look too good.",
                partial(charts.compression, self.metrics, lossy),
            ),
            Chart(
                "Tokens per document",
                "The tick is the median. The box has the middle half of the documents, and the "
                "line runs from 5% to 95% of them.",
                lambda: charts.lengths(self.document_tokens),
            ),
        ]

    def pair_blocks(self, *, heat_maps: bool = False) -> list[Block]:
        if len(self.encoders) < 2:
            return []
        agreement, skipped = self.agreement
        cuts = "This is the F1 of two tokenizers' boundaries. It is 1 if they always split alike."
        tokens = "This is the share of the row's tokens that the column has too: Ġthe equals ▁the."
        return [
            _matrix("Boundary agreement", cuts, agreement, ".2f", heat_maps),
            _matrix("Vocabulary overlap", tokens, self.overlap, ".0%", heat_maps),
            *(Text(note, "note", "Note") for note in skipped),
        ]

    def group_blocks(self, *, heat_maps: bool = False) -> list[Block]:
        if (groups := self.groups) is None:
            return []
        table = groups.table
        value, caption = "tokens_per_document", "Each figure is the group's mean."
        if groups.reference is not None:
            value = "parity"
            caption = f"2 means twice as many tokens as {groups.reference!r} for the same content."
        caption += " A star means that text was lost."
        matrix = table.pivot(index="group", columns="tokenizer", values=value)
        order = matrix.mean(axis=1).sort_values(kind="stable").index
        if heat_maps and len(order) > _MOST_GROUPS_DRAWN:
            order = order[-_MOST_GROUPS_DRAWN:]
            caption += f" Only the {_MOST_GROUPS_DRAWN} most expensive groups are drawn."
        matrix = matrix.loc[order, table["tokenizer"].unique().tolist()]
        lossy = table[table["loss_rate"] > 0]
        starred = set(zip(lossy["group"], lossy["tokenizer"], strict=True))
        blocks: list[Block] = [
            Text(groups.reason, "quiet"),
            *(Text(warning, "warning", "Warning") for warning in groups.warnings),
            _matrix(LABELS[value], caption, matrix, FORMATS[value], heat_maps, starred, log=True),
        ]
        if groups.gini:
            blocks += [
                Table(["", *groups.gini], [["Gini", *groups.gini.values()]]),
                Text("Gini is 0 if all groups cost the same. Lower is fairer.", "quiet"),
            ]
        every = Table.of(table, 2, _HEADINGS, FORMATS)
        return [*blocks, Section("All figures by group", [every], folded=True)]


def _matrix(
    title: str,
    caption: str,
    matrix: pd.DataFrame,
    form: str,
    heat_map: bool,
    starred: Collection[object] = (),
    log: bool = False,
) -> Block:
    """A heat map for the page, or else a table. `starred` has pairs of a row and a column."""
    matrix = matrix.astype(float)
    labels = [
        [figure(v, form) + ("*" if (row, column) in starred else "") for column, v in cells.items()]
        for row, cells in matrix.iterrows()
    ]
    if heat_map:
        return Chart(title, caption, partial(charts.heat_map, matrix, labels, log))
    rows = [[name, *cells] for name, cells in zip(matrix.index, labels, strict=True)]
    return Section("", [Table([title, *matrix.columns], rows), Text(caption, "quiet")])


def comparison_of(
    encoders: Mapping[str, Encoder],
    texts: Iterable[str] | Documents,
    request: CompareRequest = CompareRequest(),  # noqa: B008 (it is frozen)
    progress: Progress = ignore_progress,
    *,
    skip_failures: bool = False,
) -> Comparison:
    """With `skip_failures`, a tokenizer that cannot encode the corpus is left out, not an error."""
    slow = request.read()
    corpus, labels = read_or_sample(texts, request.groups, None, request.most_characters, progress)
    if not len(corpus):
        raise CorpusError("The corpus is empty.", "Give at least one document to compare on.")
    if request.reference is not None and labels is None:
        raise SettingError(
            Message(named(CompareRequest, "reference"), " names a group, but there are none."),
            Message("Give a column with ", named(CompareRequest, "groups"), "."),
        )
    selection = select(encoders, corpus, whole_corpus=request.whole_corpus)
    measurements, failures = measure_each(encoders, corpus.only(selection.chosen), progress)
    if failures and not skip_failures:
        raise VocabularyError(next(iter(failures.values())), "Or leave it out.")
    working = {name: encoders[name] for name in measurements}
    progress("Computing the metrics", 1.0)
    rows = list(map(metrics_of, measurements.values()))
    metrics = pd.DataFrame(rows, index=pd.Index(list(working), name="tokenizer"))
    comparison = Comparison(working, corpus, selection, measurements, failures, metrics)
    comparison = comparison.with_groups(labels, request.reference)
    return replace(comparison, evidence=gather(working, corpus, selection, slow, progress))


def compare(
    tokenizers: Mapping[str, Any],
    texts: Iterable[str],
    *,
    groups: GroupChoice = None,
    reference: str | None = None,
    whole_corpus: bool = False,
    fit_on: Iterable[str] | None = None,
    predictability: bool = False,
    robustness: bool = False,
    syntax: str | None = None,
    segmented_words: Any = None,
    most_characters: int | None = None,
) -> pd.DataFrame:
    """Measure tokenizers on the same texts, and return a row of metrics for each.

        wb.compare({"mine": mine, "gpt2": gpt2}, wb.read_corpus("test.txt"))

    Text that a tokenizer was trained on is skipped, unless `whole_corpus` is set. The options from
    `fit_on` on each add a slow measure's columns, with details in `.attrs["evidence"]`.

    A corpus from `read_corpus` is grouped by its language column, or else by file. Each group's
    figures are in `.attrs["groups"]`. `groups` can be another column, a label for each text, or
    False for none. docs/compare.md lists all the options.
    """
    return _compared(**locals()).table()


def scorecard(
    tokenizers: Mapping[str, Any],
    texts: Iterable[str],
    *,
    groups: GroupChoice = None,
    reference: str | None = None,
    whole_corpus: bool = False,
    fit_on: Iterable[str] | None = None,
    predictability: bool = False,
    robustness: bool = False,
    syntax: str | None = None,
    segmented_words: Any = None,
    most_characters: int | None = None,
) -> pd.DataFrame:
    """Return a row for each question, such as cost, with its leaders. See `compare` for options."""
    answers = _compared(**locals()).answers
    rows = {question: each.record() for question, each in answers.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("question")


def _compared(tokenizers: Mapping[str, Any], texts: Iterable[str], **options: Any) -> Comparison:
    """A DataFrame has no room for warnings, so they are given here."""
    comparison = comparison_of(named_encoders(tokenizers), texts, CompareRequest(**options))
    for warning in comparison.warnings:
        notify(warning)
    notify_of(comparison.evidence)
    return comparison
