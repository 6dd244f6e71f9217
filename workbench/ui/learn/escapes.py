"""A character that the vocabulary has never seen: ours spells it out, and WordPiece loses it."""

from html import escape

import streamlit as st

from workbench.tokens import Encoder
from workbench.ui.learn.inputs import lesson_text
from workbench.ui.learn.pictures import labelled, sentence, token_tiles
from workbench.ui.learn.player import with_marks
from workbench.ui.learn.step import LessonStep
from workbench.ui.learn.vocabularies import english, english_by
from workbench.wording import counted

EXAMPLE = "We saw an 🦉 last night"


def _draw() -> str:
    text = lesson_text("Your sentence", EXAMPLE, key="lesson_escapes_text")
    ours, wordpiece = english(), english_by("wordpiece")
    unseen = next((character for character in text if character not in ours.alphabet), None)
    note = "Each token is over its id, and ␣ is a space."
    if unseen:
        note += f" Dashed ones spell an escape: {with_marks(unseen)} is character {ord(unseen)}."
    _journey("Our tokenizer", note, ours, text)
    lost = _journey("WordPiece", "[UNK] means unknown, and ## continues a word.", wordpiece, text)
    if not (unseen or lost):
        return "Nothing yet, since both know every character here. Add an emoji and look again."
    escaped = sum(piece.kind == "escape" for piece in ours.split(text))
    return (
        f"Length. Ours spends {escaped} of its {counted(len(ours.encode(text)), 'token')} on "
        f"escapes, where WordPiece has {counted(lost, 'unknown token')}. An unknown is short, but "
        "it is the same id for everything, so a model could not tell an owl from a pizza."
    )


def _journey(name: str, note: str, encoder: Encoder, text: str) -> int:
    """Draw the way there and back, and return the number of unknown tokens."""
    pieces = encoder.split(text)
    decoded = encoder.decode(piece.id for piece in pieces)
    lost = sum(piece.id == encoder.specials.unknown for piece in pieces)
    variant, outcome = "wb-lost", "✕ Lost for good" if lost else "✕ Not quite the same"
    if decoded == text:
        variant, outcome = "wb-kept", "✓ Exactly what you typed"
    back = f'{sentence(decoded)} <span class="wb-outcome {variant}">{escape(outcome)}</span>'
    st.html(
        '<div data-testid="wb-journey">'
        + labelled(name, note, token_tiles(encoder, pieces))
        + labelled("", "Decoded from those ids:", back)
        + "</div>"
    )
    return lost


STEP = LessonStep(
    slug="escapes",
    title="A character it has never seen",
    idea="No vocabulary has met everything. But every character has a number, so our tokenizer "
    "spells a stranger out in digits: an escape. WordPiece, the method behind the BERT models, "
    "gives up on it.",
    try_this="Type another emoji, or a word in another script. Then push it up against a word, "
    "and see how much WordPiece loses.",
    question="Our tokenizer never loses a character. What does it pay for that?",
    draw=_draw,
)
