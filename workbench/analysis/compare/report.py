"""A comparison to keep: one HTML file that needs nothing else."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from workbench.analysis.compare import charts
from workbench.analysis.compare.comparison import Comparison
from workbench.analysis.compare.differences import boundary_agreement, vocabulary_overlap
from workbench.analysis.compare.fairness import Grouping
from workbench.analysis.compare.scorecard import HOW_TO_READ, answers_of
from workbench.analysis.evidence.results import Evidence
from workbench.analysis.measuring.metric_labels import LABELS
from workbench.analysis.reporting.figures import formatted
from workbench.analysis.reporting.rendering import chart_svg, environment, plain

_ENVIRONMENT = environment(Path(__file__).with_name("report_templates"))
_LABELS = LABELS | {
    "bytes_per_token_low": "95% interval, from",
    "bytes_per_token_high": "95% interval, to",
    "tokenizer": "Tokenizer",
    "group": "Group",
}


def report_html(
    comparison: Comparison,
    grouping: Grouping | None,
    evidence: Evidence,
    corpus: str,
    commands: Sequence[str],
) -> str:
    """`corpus` is its name, and `commands` make the comparison again."""
    metrics = formatted(comparison.metrics)
    agreement, unlike = boundary_agreement(comparison)
    tables = [] if grouping is None else [_groups(grouping)]
    if len(comparison.encoders) > 1:
        cuts = "The F1 of two tokenizers' cuts: 1 if they cut in all the same places."
        entries = "The share of the row's entries that the column has too."
        overlap = vocabulary_overlap(comparison.encoders)
        tables += [
            ("Boundary agreement", " ".join([cuts, *unlike]), _matrix(agreement, ".2f"), 1),
            ("Vocabulary overlap", entries, _matrix(overlap, ".0%"), 1),
        ]
    return _ENVIRONMENT.get_template("report.html").render(
        comparison=comparison,
        corpus=corpus,
        notes=[*comparison.selection.notes, *comparison.failures.values()],
        answers=answers_of(comparison, grouping, evidence),
        how_to_read=HOW_TO_READ,
        metrics=[["", *metrics.index], *([_label(key), *metrics[key]] for key in metrics)],
        figures=_figures(comparison),
        tables=tables,
        evidence=evidence,
        commands=commands,
        fingerprints=[
            ["", "Fingerprint"],
            ["The corpus", comparison.corpus.fingerprint],
            *([name, encoder.fingerprint] for name, encoder in comparison.encoders.items()),
        ],
    )


def _figures(comparison: Comparison) -> list[tuple[str, str, str]]:
    # An SVG is XML, in which a control code is an error.
    metrics, tokens = comparison.metrics.rename(index=plain), comparison.document_tokens
    drawn = [
        (
            "Cost",
            "Each line is a 95% interval. A tokenizer that loses text can look short for it.",
            charts.compression(metrics, list(map(plain, comparison.lossy))),
        ),
        (
            "Tokens per document",
            "The median, the middle half, and the range from 5% to 95% of the documents.",
            charts.lengths(tokens.rename(columns=plain)),
        ),
    ]
    padded = {"autosize": "pad"}
    return [
        (title, caption, chart_svg(chart.to_dict(validate=False) | padded))
        for title, caption, chart in drawn
    ]


def _groups(grouping: Grouping) -> tuple[str, str, list[list[str]], int]:
    costs = grouping.costs
    table, notes = formatted(costs.table), list(costs.notes)
    if costs.gini is not None:
        ginis = ", ".join(f"{value:.3f} for {name!r}" for name, value in costs.gini.items())
        notes.append(f"Parity is against {costs.reference!r}. Gini is {ginis}.")
    rows = [list(map(_label, table)), *map(list, table.itertuples(index=False))]
    return "Tokens by group", " ".join(notes), rows, 2


def _matrix(matrix: pd.DataFrame, form: str) -> list[list[str]]:
    cells = matrix.astype(float).map(lambda value: "–" if pd.isna(value) else format(value, form))
    return [["", *matrix.columns], *map(list, cells.itertuples())]


def _label(key: object) -> str:
    return _LABELS.get(str(key), str(key))
