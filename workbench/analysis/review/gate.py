"""Whether a review passes: what fails it, and what an earlier review lets through."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.analysis.review.findings import GRADES, SEVERITIES, Finding, Fitness
from workbench.errors import SettingError
from workbench.files import read_file

# These find other tokens or examples after any retraining, so only their amounts are compared.
_BY_AMOUNT = {
    *("unused", "concentrated", "digits", "variants", "undertrained"),
    *("cost", "lossy", "white_space", "word_rule", "normal_form"),
}
# How much a share and a part's cost may grow before they count as worse.
_SHARE_MARGIN, _COST_MARGIN = 1.1, 1.02
_WORD = re.compile(r"\w*[^\W\d]\w*")


class KnownFinding(NamedTuple):
    check: str
    # Its place in `SEVERITIES`.
    severity: int
    tokens: frozenset[str]
    message: str
    why: str
    text_share: float
    vocabulary_share: float


class KnownPart(NamedTuple):
    # Its place in `GRADES`.
    grade: int
    cost: float
    lost: float
    lost_layout: str


@dataclass(frozen=True)
class Baseline:
    """The findings and grades of an earlier review."""

    findings: tuple[KnownFinding, ...]
    parts: Mapping[str, KnownPart]
    # A review with no `grade` is from a release that worded its findings differently.
    same_words: bool
    has_template: bool

    def has_graded(self, part: Fitness) -> bool:
        return part.text in self.parts and GRADES[self.parts[part.text].grade] != "unsure"

    def accepts_part(self, part: Fitness) -> bool:
        if (old := self.parts.get(part.text)) is None:
            return False
        if old.grade != GRADES.index(part.grade):
            return old.grade < GRADES.index(part.grade)
        if part.grade != "unfit":
            return part.cost.value <= old.cost * _COST_MARGIN
        is_same_layout = part.lost_layout in ("", old.lost_layout)
        return is_same_layout and part.lost.value <= old.lost * _SHARE_MARGIN

    def accepted(
        self, findings: Sequence[Finding], parts: Sequence[Fitness], tokens: Sequence[str]
    ) -> tuple[Finding, ...]:
        """The findings that are neither new nor worse. An old finding accepts only one."""
        left, accepted = list(self.findings), []
        costly = [part for part in parts if part.grade in ("poor", "costly")]
        for new in findings:
            if new.check == "cost" and not all(map(self.accepts_part, costly)):
                continue
            named = {tokens[i] for i in new.ids}
            if old := next((each for each in left if self._covers(each, new, named)), None):
                left.remove(old)
                accepted.append(new)
        return tuple(accepted)

    def _covers(self, old: KnownFinding, new: Finding, tokens: set[str]) -> bool:
        if old.check != new.check or SEVERITIES.index(new.severity) < old.severity:
            return False
        if self.same_words and old.why != new.why:
            return False
        if new.text_share > old.text_share * _SHARE_MARGIN:
            return False
        if new.check in _BY_AMOUNT:
            return new.vocabulary_share <= old.vocabulary_share * _SHARE_MARGIN
        if tokens or not self.same_words:
            return tokens <= old.tokens
        if new.text_share or new.vocabulary_share:
            # Its figures may change, but it may not name another script, group or byte.
            return set(_WORD.findall(new.message)) <= set(_WORD.findall(old.message))
        return new.message == old.message


def read_baseline(given: Any) -> Baseline:
    """`given` is the path of a review's JSON, or its parsed content."""
    is_path = isinstance(given, str | os.PathLike)
    remedy = "Write a new one with `workbench review --json`, from a tokenizer that you accept."
    if is_path and not os.path.lexists(given):
        raise SettingError(f"There is no baseline {os.fspath(given)!r}.", remedy)
    content = read_file(given) if is_path else b""
    try:
        record = json.loads(content) if is_path else given
        findings = tuple(map(_known_finding, record["findings"]))
        parts = {str(part["text"]): _known_part(part) for part in record["fitness"]}
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else "it is damaged"
        name = repr(os.fspath(given)) if is_path else f"{given!r:.40}"
        raise SettingError(
            f"The baseline {name} is not a review's JSON: {cause}.",
            remedy,
        ) from None
    return Baseline(findings, parts, "grade" in record, record.get("has_template") is True)


def _known_finding(record: Mapping[str, Any]) -> KnownFinding:
    return KnownFinding(
        record["check"],
        SEVERITIES.index(record["severity"]),
        frozenset(record["tokens"]),
        str(record["message"]),
        record["why"],
        _amount(record["text_share"]),
        _amount(record["vocabulary_share"]),
    )


def _known_part(record: Mapping[str, Any]) -> KnownPart:
    cost, lost = (_amount(record[key]["value"]) for key in ("cost", "lost"))
    return KnownPart(GRADES.index(record["grade"]), cost, lost, record["lost_layout"])


def _amount(value: Any) -> float:
    # With NaN or infinity, nothing would count as worse.
    if not 0 <= value < float("inf"):
        raise ValueError(value)
    return float(value)
