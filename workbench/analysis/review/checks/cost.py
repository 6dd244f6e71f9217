"""Text that takes far more tokens than a good vocabulary for it needs."""

from collections.abc import Iterator

from workbench.analysis.review.findings import Finding
from workbench.analysis.review.subject import Subject
from workbench.analysis.review.wording import some


def cost(subject: Subject) -> Iterator[Finding]:
    # With little text or none, the verdict itself says that cost was not judged.
    if not subject.measured.documents.utf8_bytes.any():
        return
    dear = [part for part in subject.parts.main if part.grade in ("poor", "costly")]
    if not dear:
        return
    dear.sort(key=lambda part: -part.cost.value)
    named = [f"{part.text} ({part.cost.value:.2f} times)" for part in dear]
    yield Finding(
        "cost",
        "warning",
        (),
        f"It needs more tokens than a good vocabulary for such text: {some(named, 8)}.",
        "Sequences are that much longer, so training and use cost more, and less fits in context.",
        "Extend the vocabulary from such text, or train a larger one on it.",
        actions=("extend", "retrain"),
        text_share=min(sum(part.share for part in dear), 1.0),
    )
