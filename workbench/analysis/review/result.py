"""A review's result, and the report that every interface draws from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, cast

import pandas as pd

from workbench.analysis.evidence.results import (
    Evidence,
    columns_of,
    evidence_record,
    evidence_sections,
)
from workbench.analysis.measuring.metric_labels import TERMS
from workbench.analysis.review.charts import charts_of
from workbench.analysis.review.checks.chat_template import PASSED
from workbench.analysis.review.confirming import Confirmation
from workbench.analysis.review.findings import (
    SEVERITIES,
    Example,
    Finding,
    Fitness,
    Grade,
    Severity,
    percentage,
    readable,
    some,
    title_of,
)
from workbench.analysis.review.gate import Baseline
from workbench.analysis.review.indicator import Indicator
from workbench.analysis.review.sign_off import SignOff
from workbench.analysis.review.verdict import grade_table
from workbench.errors import Message, SettingError
from workbench.report import (
    Block,
    Code,
    Excerpt,
    Report,
    Reported,
    Section,
    Table,
    Text,
    Tokens,
    Tone,
    figure,
)
from workbench.tokens import Entry, Kind
from workbench.wording import counted

# The name of a review's one tokenizer in its evidence.
REVIEWED = "tokenizer"
_MOST_TOKENS = 16
_MOST_OPEN_GRADES = 12
_APART = ("chat_template", "agreement")
_NO_GRADE = "Nothing could be graded. Give more text, which the tokenizer was not trained on."
FOR_A_TRAINED_MODEL = "The fixes assume that a model is already trained with this tokenizer."
MAIN_METRICS = ("vocab_size", "tokens", "bytes_per_token", "round_trip")


@dataclass(frozen=True, eq=False)
class Review(Reported):
    # One sentence, and then the number of errors and warnings.
    verdict: str
    # The most serious first.
    findings: tuple[Finding, ...]
    # The columns of `compare`. Empty without a corpus.
    metrics: dict[str, float]
    # Which text the metrics come from, in words.
    measured_on: str
    # Each check that could not run, with the reason.
    skipped: dict[str, str]
    # A row for each id: `token`, `text`, `kind`, `script`, `length` in characters, and its
    # `count` in the whole corpus and the number of `documents` that use it, in the sample if any.
    entries: pd.DataFrame
    fingerprint: str
    corpus_fingerprint: str
    documents: int
    thresholds: dict[str, Any] = field(default_factory=dict)
    # The grade of each part of the corpus, the worst first. Empty without a corpus.
    fitness: tuple[Fitness, ...] = ()
    # What the verdict is based on, and what it does not cover.
    certainty: str = ""
    byte_level: bool = False
    # The scores that the check `undertrained` used, if it ran.
    indicator: Indicator | None = None
    # The slow measures that were asked for. Their figures are in `metrics` too.
    evidence: Evidence = field(default_factory=dict)
    # Whether the fixes are those for a model that is already trained.
    published: bool = False
    has_template: bool = False
    baseline: Baseline | None = None
    sign_off: SignOff | None = None
    # How well the model repeats the under-trained candidates, if it was asked and there are any.
    confirmation: Confirmation | None = None

    @property
    def grade(self) -> Grade:
        """The worst part's grade. Any error makes it "unfit"; with no part it is "unsure"."""
        if any(finding.severity == "error" for finding in self.findings):
            return "unfit"
        return self.fitness[0].grade if self.fitness else "unsure"

    @cached_property
    def accepted(self) -> tuple[Finding, ...]:
        """The findings that the baseline has too, and that are no worse."""
        if self.baseline is None:
            return ()
        return self.baseline.accepted(self.findings, self.fitness, self.entries["token"].tolist())

    def spelling(self, id: int) -> str:
        """A token as people read it."""
        token, text, kind = (self.entries[name].iat[id] for name in ("token", "text", "kind"))
        return readable(str(token), Entry(str(text), cast(Kind, kind)), byte_level=self.byte_level)

    def fails(self, severity: Severity) -> bool:
        return bool(self.failures(severity))

    def failures(self, severity: Severity) -> list[str]:
        """The reasons to fail: no grade, a bad grade, or a finding of this severity or higher."""
        if severity not in SEVERITIES:
            raise SettingError(f"There is no severity {severity!r}.", "Use error, warning or note.")
        reasons, baseline = [], self.baseline
        # Without a corpus only the vocabulary is judged, unless the baseline had one.
        needs_grade = self.documents or (baseline and baseline.parts)
        if needs_grade and all(part.grade == "unsure" for part in self.fitness):
            reasons.append(_NO_GRADE)
        for grade, label in (("unfit", "Not fit"), ("poor", "Poor")):
            parts = [part for part in self.fitness if part.grade == grade]
            if names := [p.text for p in parts if not (baseline and baseline.accepts_part(p))]:
                reasons.append(f"The grade is {label} for {some(names)}.")
        if baseline:
            good = [p for p in self.fitness if p.grade in ("fit", "costly")]
            known = [p for p in good if baseline.has_graded(p)]
            if names := [p.text for p in known if not baseline.accepts_part(p)]:
                reasons.append(f"It needs more tokens than the baseline for {some(names)}.")
            if baseline.has_template and not self.has_template:
                reasons.append("It has no chat template, and the baseline had one.")
        failing = SEVERITIES[: SEVERITIES.index(severity) + 1]
        for each in failing:
            new = [f.check for f in self.findings if f.severity == each and f not in self.accepted]
            if new:
                amount = counted(len(new), f"new or worse {each}" if baseline else each)
                reasons.append(f"It has {amount}: {', '.join(dict.fromkeys(new))}.")
        return reasons

    def with_evidence(self, evidence: Evidence) -> "Review":
        """Evidence changes no finding, so a page can add it to a finished review."""
        columns = columns_of(evidence, REVIEWED, ranks=False)
        figures = {column: value for column, value in columns.items() if value is not None}
        return replace(self, metrics=self.metrics | figures, evidence=evidence)

    def report(
        self,
        tokenizer: str = "a tokenizer",
        corpus: str = "a corpus",
        command: str = "",
        fail_on: Severity | None = None,
    ) -> Report:
        """It is headed by these two names. `command` is one that runs the review again."""
        fail_on = fail_on or ("warning" if self.baseline else "error" if self.sign_off else None)
        verdict, tone, decision = self.verdict, self._tone, []
        if fail_on:
            fails = self.fails(fail_on)
            verdict = f"{'Failed' if fails else 'Passed'}. {verdict}"
            tone = "error" if fails else "good"
            decision.append(Section("Decision", self._decision(fail_on), key="decision"))
        many_parts = len(self.fitness) > _MOST_OPEN_GRADES
        grades = Section("Grades", grade_table(self.fitness), folded=many_parts, key="fitness")
        blocks = [
            *decision,
            grades,
            *self._sections(self.card),
            Section("Metrics", self._metrics(), key="metrics"),
            *evidence_sections(self.evidence),
            Section("Charts", charts_of(self.entries, self.indicator), key="charts"),
            Section("How to reproduce", self._provenance(command), folded=True),
        ]
        short: list[Block] = []
        if self.sign_off:
            title = f"The {_MOST_OPEN_GRADES} worst grades" if many_parts else "Grades"
            worst = Section(title, grade_table(self.fitness[:_MOST_OPEN_GRADES]))
            evidence = evidence_sections(self.evidence)
            short = [*decision, worst, *self._sections(self._line), *evidence, blocks[-1]]
        title = f"Review of {tokenizer} on {corpus}" if self.documents else f"Review of {tokenizer}"
        record = partial(self._record, tokenizer, corpus, command, fail_on)
        return Report(title, verdict, blocks, self.certainty, tone, record, short)

    def _decision(self, fail_on: Severity) -> list[Block]:
        blocks: list[Block] = [Text(reason, "error", "Fails") for reason in self.failures(fail_on)]
        shown = (f for f in self.accepted if f.severity != "note" or fail_on == "note")
        if accepted := [finding.check for finding in shown]:
            checks = ", ".join(dict.fromkeys(accepted))
            words = f"{counted(len(accepted), 'finding')} that the baseline has too: {checks}."
            blocks.append(Text(words, "note", "Accepted"))
        if self.baseline:
            bad = [part for part in self.fitness if part.grade in ("unfit", "poor")]
            if names := [part.text for part in bad if self.baseline.accepts_part(part)]:
                words = f"The baseline's grade is no better for {some(names)}."
                blocks.append(Text(words, "note", "Accepted"))
        findings = {"error": "an error", "warning": "a warning or error", "note": "any finding"}
        rule = f"A review fails on {findings[fail_on]}, and on a grade of Poor or Not fit"
        since = ", if it is new or worse since the baseline" if self.baseline else ""
        return [*blocks, Text(f"{rule}{since}.", "quiet")]

    def _sections(self, show: Callable[[Finding], Block]) -> list[Block]:
        """The findings, each drawn by `show`. A sign-off has sections for some checks."""
        sections: list[Block] = []
        rest = list(self.findings)
        if self.sign_off:
            template, files = ([show(f) for f in rest if f.check == name] for name in _APART)
            rest = [finding for finding in rest if finding.check not in _APART]
            if not template:
                template.append(Text(PASSED if self.has_template else "It has no chat template."))
            sections += [
                Section("Reference tokenizers", self.sign_off.reference_blocks(), key="references"),
                Section("Chat template", template, key="template"),
                Section("Export", [*self.sign_off.export_blocks(), *files], key="export"),
            ]
        serious = [show(each) for each in rest if each.severity != "note"]
        if serious and self.published:
            serious.insert(0, Text(FOR_A_TRAINED_MODEL, "quiet"))
        notes = [show(each) for each in rest if each.severity == "note"]
        skipped = [Text(reason, label=check) for check, reason in self.skipped.items()]
        return [
            *sections,
            Section("Findings", serious),
            *([self.confirmation.section(self.spelling)] if self.confirmation else []),
            Section(counted(len(notes), "note"), notes, folded=True),
            Section("Skipped checks", skipped, folded=True, key="skipped"),
        ]

    def _badge(self, finding: Finding) -> str:
        severity = finding.severity
        return f"Accepted {severity}" if finding in self.accepted else severity.capitalize()

    def _line(self, finding: Finding) -> Block:
        """A card in one paragraph, with no lines of the corpus."""
        label = f"{self._badge(finding)} ({finding.check})"
        return Text(Message(finding.message, " ", finding.remedy), finding.severity, label)

    def card(self, finding: Finding) -> Section:
        blocks: list[Block] = [Text(finding.message)]
        if finding.ids:
            blocks.append(self.tokens(finding.ids))
        blocks += excerpts(finding.examples)
        shares = {"text": finding.text_share, "vocabulary": finding.vocabulary_share}
        if affected := [f"{percentage(x)} of the {what}" for what, x in shares.items() if x]:
            blocks.append(Text(f"{' and '.join(affected)}.", label="Affects"))
        blocks += [Text(finding.why, label="Why it matters"), Text(finding.remedy, label="Fix")]
        title, badge = f"{title_of(finding.check)} ({finding.check})", self._badge(finding)
        return Section(title, blocks, badge=badge, tone=finding.severity, key="finding")

    def tokens(self, ids: Sequence[int]) -> Tokens:
        """The first of these. One that cannot be read, such as an escape, comes with its text."""
        shown = []
        for id in ids[:_MOST_TOKENS]:
            token, text = self.spelling(id), str(self.entries["text"].iat[id])
            is_coded = self.entries["kind"].iat[id] in ("text", "escape")
            shown.append(f"{token} = {text}" if is_coded and text.strip() not in token else token)
        rest = len(ids) - len(shown)
        return Tokens(shown, ids[:_MOST_TOKENS], f"and {rest:,} more" if rest else "")

    @property
    def _tone(self) -> Tone:
        if self.findings and (worst := self.findings[0].severity) != "note":
            return worst
        return "good" if any(part.grade == "fit" for part in self.fitness) else "note"

    def _metrics(self) -> list[Block]:
        if not self.metrics:
            return []
        rows = metric_rows(self.metrics)
        main = [rows[key] for key in MAIN_METRICS if key in rows]
        rest = [row for key, row in rows.items() if key not in MAIN_METRICS]
        header = ("", "", "")
        return [
            Text(self.measured_on, "quiet"),
            Table(header, main, left=3),
            Section("All metrics", [Table(header, rest, left=3)], folded=True),
        ]

    def _provenance(self, command: str) -> list[Block]:
        blocks: list[Block] = [Code(command)] if command else []
        blocks.append(Text(self.fingerprint, label="Tokenizer fingerprint"))
        if self.documents:
            blocks.append(Text(self.corpus_fingerprint, label="Corpus fingerprint"))
        settings = " ".join(f"{name}={value}" for name, value in self.thresholds.items())
        return [*blocks, Text(settings, label="Thresholds")]

    def _record(
        self, tokenizer: str, corpus: str, command: str, fail_on: Severity | None
    ) -> dict[str, Any]:
        tokens = self.entries["token"].tolist()
        entries = map(Entry, self.entries["text"], self.entries["kind"])
        spellings = list(map(partial(readable, byte_level=self.byte_level), tokens, entries))
        read = {"name": corpus, "fingerprint": self.corpus_fingerprint, "documents": self.documents}
        severities = [finding.severity for finding in self.findings]
        return {
            "tokenizer": {
                "name": tokenizer,
                "fingerprint": self.fingerprint,
                "vocab_size": len(tokens),
            },
            "corpus": read if self.documents else None,
            "verdict": self.verdict,
            "grade": self.grade,
            "has_template": self.has_template,
            "failures": self.failures(fail_on) if fail_on else None,
            "certainty": self.certainty,
            "fitness": [
                asdict(part) | {"lost": part.lost._asdict(), "cost": part.cost._asdict()}
                for part in self.fitness
            ],
            "severities": {severity: severities.count(severity) for severity in SEVERITIES},
            "findings": [
                asdict(finding)
                | {"accepted": finding in self.accepted}
                | {"tokens": [tokens[i] for i in finding.ids]}
                | {"spellings": [spellings[i] for i in finding.ids]}
                for finding in self.findings
            ],
            "confirmation": self.confirmation.record() if self.confirmation else None,
            "skipped": self.skipped,
            "metrics": self.metrics,
            "measured_on": self.measured_on,
            "evidence": evidence_record(self.evidence),
            "thresholds": self.thresholds,
            "command": command,
            **(self.sign_off.record() if self.sign_off else {}),
        }


def excerpts(examples: Sequence[Example]) -> list[Excerpt]:
    return [
        Excerpt(e.label or f"Document {e.document + 1:,}", e.text, e.start, e.end) for e in examples
    ]


def metric_rows(metrics: Mapping[str, float]) -> dict[str, tuple[str, str, str]]:
    """Each metric's label, value and meaning."""
    rows = {}
    for key, (label, form, meaning) in TERMS.items():
        # The slow measures have no meaning here, since they have sections of their own.
        if key not in metrics or not meaning or key.endswith(("_low", "_high")):
            continue
        if f"{key}_low" in metrics:
            low, high = metrics[f"{key}_low"], metrics[f"{key}_high"]
            meaning += f" The 95% interval is {low:{form}} to {high:{form}}."
        rows[key] = (label, figure(metrics[key], form), meaning)
    return rows
