"""What a step of the lesson is made of."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class LessonStep:
    # Its name in a link, which is kept for ever.
    slug: str
    title: str
    idea: str
    try_this: str
    question: str
    # Draws the step, and returns the question's answer as worked out from what it drew.
    draw: Callable[[], str]


def answer_key(slug: str) -> str:
    """Of the switch that shows a step's answer."""
    return f"lesson_answer_{slug}"
