"""A review to keep: one HTML file that needs nothing else, or JSON for machines."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from workbench.analysis.review.findings import Review
from workbench.analysis.review.report_parts import ENVIRONMENT, tally
from workbench.shell_commands import shell_command, source_words
from workbench.text.sources import Source
from workbench.tokens import Encoder

_CHART_WIDTH = 340


@dataclass(frozen=True)
class ReportHeading:
    """What was reviewed, by name, and the command that reviews it again."""

    tokenizer: str
    corpus: str | None
    command: str


def review_command(
    name: str,
    encoder: Encoder,
    flags: Iterable[tuple[str, object]],
    sources: Sequence[Source] = (),
    column: str | None = None,
) -> str:
    """A flag that is None or False is left out. A hub name is pinned to its revision."""
    if encoder.origin.revision and name == encoder.origin.source:
        name = f"{name}@{encoder.origin.revision}"
    options = source_words(sources, column, flag="--corpus") + [
        f"--{flag}" if value is True else f"--{flag}={value}"
        for flag, value in flags
        if value is not None and value is not False
    ]
    return shell_command("review", [name], options)


def report_html(review: Review, header: ReportHeading) -> str:
    import vl_convert

    from workbench.analysis.review.charts import figures_of

    def drawn(specification: dict[str, object]) -> str:
        style = {"view": {"stroke": None}, "axis": {"gridColor": "#e8e8ea", "titleFontWeight": 400}}
        sized = specification | {"width": _CHART_WIDTH, "config": style}
        return vl_convert.vegalite_to_svg(sized, allowed_base_urls=[])

    figures = [(each, drawn(each.chart.to_dict(validate=False))) for each in figures_of(review)]
    template = ENVIRONMENT.get_template("report.html")
    return template.render(review=review, header=header, figures=figures)


def report_json(review: Review, header: ReportHeading) -> str:
    tokens = review.entries["token"].tolist()
    corpus = {
        "name": header.corpus,
        "fingerprint": review.corpus_fingerprint,
        "documents": review.documents,
    }
    record = {
        "tokenizer": {
            "name": header.tokenizer,
            "fingerprint": review.fingerprint,
            "vocab_size": len(tokens),
        },
        "corpus": None if header.corpus is None else corpus,
        "verdict": review.verdict,
        "severities": tally(review),
        "findings": [
            asdict(finding) | {"tokens": [tokens[i] for i in finding.ids]}
            for finding in review.findings
        ],
        "skipped": review.skipped,
        "metrics": review.metrics,
        "measured_on": review.measured_on,
        "thresholds": review.thresholds,
        "command": header.command,
    }
    return json.dumps(record, indent=2, allow_nan=False, default=lambda number: number.item())
