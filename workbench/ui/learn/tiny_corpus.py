"""The few lines from which the learner watches vocabularies being learned."""

from functools import lru_cache
from typing import TYPE_CHECKING

from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.ui.learn.inputs import lesson_text
from workbench.ui.widgets import messages

if TYPE_CHECKING:
    from workbench.subword.building.trace import Trace

Lines = tuple[str, ...]
EXAMPLE: Lines = (
    "the baker bakes and the maker makes",
    "bakers baked what makers made",
    "the lake, the cake and the rake",
)
MOST_CHARACTERS = 240
COMPILING = "Learning from the corpus (the first run compiles for some seconds)"


def tiny_corpus() -> Lines:
    lines, notice = bounded(
        lesson_text("Corpus", "\n".join(EXAMPLE), key="lesson_corpus_text", lines=True)
    )
    if notice:
        messages.notice(notice)
    return lines


def bounded(text: str) -> tuple[Lines, str]:
    """The lines to learn from, and a notice if they are not what was typed."""
    head = text[:MOST_CHARACTERS]
    if len({head[start:end].strip() for start, end in TENSOR2TENSOR.words.spans(head)} - {""}) < 2:
        return EXAMPLE, "A corpus needs at least two different words, so the example is shown."
    lines = tuple(line for line in head.split("\n") if line.strip())
    if head != text:
        return lines, f"Only the first {MOST_CHARACTERS} characters are used, so that it all fits."
    return lines, ""


@lru_cache(maxsize=16)
def trace_of(lines: Lines) -> "Trace":
    from workbench.subword.building.trace import Trace

    return Trace(lines)
