"""The pieces of HTML that the page and the report share. The templates escape every value."""

from collections.abc import Mapping
from pathlib import Path

import regex
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from workbench.analysis.measuring.metric_labels import LABELS
from workbench.analysis.review.findings import SEVERITIES, Review
from workbench.wording import exact_share

TEMPLATES = Path(__file__).with_name("report_templates")
# What would act on the rest of a line, and what an entry could hide besides.
_ACTIVE = regex.compile(r"[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]")
_UNSEEN = regex.compile(r"(?! )[\p{Cc}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")
# Each metric's format and meaning.
_METRICS = {
    "vocab_size": (",.0f", "The size of the vocabulary"),
    "tokens": (",.0f", "In the text measured"),
    "unknown_rate": (".2%", "Tokens that stand for lost text"),
    "round_trip": (".2%", "Documents that decode unchanged"),
    "bytes_per_token": (".3f", "More means shorter sequences"),
    "fertility": (".2f", "Tokens per word. It misleads for unspaced scripts"),
    "escape_rate": (".2%", "Tokens that spell out a character"),
    "utilisation": (".2%", "Entries used. It grows with the sample"),
    "renyi_efficiency": (".3f", "How evenly ids are used, from 0 to 1"),
    "grapheme_breaks": (".2%", "Cut apart, as a reader sees them"),
    "digit_f1": (".2f", "1 if numbers are cut in threes from the right"),
}


def with_marks(text: str) -> str:
    """An entry, with each character that draws nothing spelled out."""
    return _UNSEEN.sub(_spelled, text)


def title_of(check: str) -> str:
    return check.replace("_", " ").capitalize()


def tally(review: Review) -> dict[str, int]:
    found = [finding.severity for finding in review.findings]
    return {severity: found.count(severity) for severity in SEVERITIES}


def metric_rows(metrics: Mapping[str, float]) -> list[tuple[str, str, str]]:
    """Each metric's label, value and meaning."""
    rows = []
    for key, (form, meaning) in _METRICS.items():
        if (value := metrics.get(key)) is None:
            continue
        if f"{key}_low" in metrics:
            low, high = metrics[f"{key}_low"], metrics[f"{key}_high"]
            meaning += f". 95% interval: {low:{form}} to {high:{form}}"
        shown = exact_share(value) if form.endswith("%") else format(value, form)
        rows.append((LABELS[key], shown, f"{meaning}."))
    return rows


def part(name: str, *arguments: object) -> str:
    """The HTML of a macro in parts.html."""
    return str(getattr(ENVIRONMENT.get_template("parts.html").module, name)(*arguments))


def _spelled(found: regex.Match[str]) -> str:
    return {"\n": "↵", "\t": "⇥"}.get(found[0], f"⟨U+{ord(found[0]):04X}⟩")


ENVIRONMENT = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters |= {
    "with_marks": with_marks,
    "plain": lambda text: _ACTIVE.sub(_spelled, text),
    "count": "{:,}".format,
    "title_of": title_of,
    "tally": tally,
    "metric_rows": metric_rows,
}
