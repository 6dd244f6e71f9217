"""One sentence as characters, words and subwords."""

from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.ui.lesson.inputs import lesson_text
from workbench.ui.lesson.step import LessonStep
from workbench.ui.token_view import token_view


def _draw() -> str:
    text = lesson_text("Your sentence", "The baker was rebuilding her oven", key="lesson_ways")
    encoder = sample_vocabulary(SAMPLE_VOCABULARIES[0])
    token_view(encoder, text, key="lesson_ways_view")
    return f"{len(encoder.encode(text))}."


STEP = LessonStep(
    slug="three-ways",
    title="Characters, words or subwords",
    idea="A language model cannot read. A tokenizer cuts text into pieces for it, called tokens.",
    try_this="Type your own name.",
    question="How many tokens are there?",
    draw=_draw,
)
