"""What a review returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

Severity = Literal["error", "warning", "note"]
# From the gravest down.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
# How a remedy can be applied: by removing the finding's `ids`, by any edit (each adds the missing
# characters and bytes), by extending from a corpus, or by training again: with the `train` option
# of that name, or with other settings that the remedy names. "pad" gives it a pad token of its own,
# and "reserve" reserves the markers of its chat template.
Action = Literal[
    "remove",
    "complete",
    "extend",
    "drop_repeats",
    "groups",
    "maximum_digits",
    "retrain",
    "pad",
    "reserve",
]


@dataclass(frozen=True)
class Example:
    """A line of the corpus, or a part of a long one, with the span that shows the point."""

    document: int
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Finding:
    check: str
    severity: Severity
    ids: tuple[int, ...]
    message: str
    why: str
    remedy: str
    examples: tuple[Example, ...] = ()
    actions: tuple[Action, ...] = ()
    # What it harms, from 0 to 1. Among findings of one severity, the greater harm comes first.
    text_share: float = 0.0
    vocabulary_share: float = 0.0


@dataclass(frozen=True, eq=False)
class Review:
    verdict: str
    # The gravest first.
    findings: tuple[Finding, ...]
    # The columns of `compare`. Empty without a corpus.
    metrics: dict[str, float]
    # Which text the metrics come from, in words.
    measured_on: str
    # Each check that could not run, with the reason.
    skipped: dict[str, str]
    # A row for each id: `token`, `text`, `kind`, `script`, `length` in characters, and over the
    # whole corpus its `count` and the number of `documents` that use it.
    entries: pd.DataFrame
    fingerprint: str
    corpus_fingerprint: str
    documents: int
    thresholds: dict[str, Any] = field(default_factory=dict)

    def fails(self, severity: Severity) -> bool:
        """Whether any finding is this grave, or graver."""
        grave = SEVERITIES[: SEVERITIES.index(severity) + 1]
        return any(finding.severity in grave for finding in self.findings)
