"""Adding the evidence that goes beyond token counts to a review."""

from dataclasses import replace

from workbench.analysis.evidence.results import Evidence, columns_of
from workbench.analysis.review.findings import Review

# What a review's one tokenizer is called in its evidence.
REVIEWED = "tokenizer"


def with_evidence(review: Review, evidence: Evidence) -> Review:
    """It changes no finding, so a page can add it to a review that is already made."""
    columns = columns_of(evidence, REVIEWED, ranks=False)
    figures = {column: value for column, value in columns.items() if value is not None}
    return replace(review, metrics=review.metrics | figures, evidence=evidence)
