"""Letters, numbers and code: what a model cannot see inside its tokens."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

import streamlit as st

from workbench.tokens import Encoder, Piece
from workbench.ui.learn.inputs import lesson_text
from workbench.ui.learn.pictures import tile, tiles
from workbench.ui.learn.step import LessonStep
from workbench.ui.learn.vocabularies import english_by
from workbench.ui.widgets.token_view import token_view
from workbench.wording import counted

_MOST_NUMBERS = 3


def _letters(text: str, pieces: Sequence[Piece]) -> str:
    letters = Counter(filter(str.isalpha, text))
    if not letters:
        return "There are no letters to count."
    [(letter, count)] = letters.most_common(1)
    # Pieces that share a span are each only a part of its character.
    spans = Counter((piece.start, piece.end) for piece in pieces)
    alone = sum(n == 1 and text[start:end].strip() == letter for (start, end), n in spans.items())
    return (
        f"You see “{letter}” {counted(count, 'time')}. The model gets "
        f"{counted(len(pieces), 'id')}, and {alone or 'none'} of them "
        f"{'is' if alone < 2 else 'are'} “{letter}” by itself."
    )


def _numbers(text: str, pieces: Sequence[Piece]) -> str:
    starts = {piece.start for piece in pieces}
    cuts = [
        f"{number[0]} is "
        + "".join(
            f"|{digit}" if at > number.start() and at in starts else digit
            for at, digit in enumerate(number[0], number.start())
        )
        for number in islice(re.finditer("[0-9]+", text), _MOST_NUMBERS)
    ]
    if not cuts:
        return "There are no digits to add up."
    return f"{', '.join(cuts)}. The cuts follow what was common, not tens and hundreds."


def _spaces(text: str, pieces: Sequence[Piece]) -> str:
    blank = sum(text[piece.start : piece.end].isspace() for piece in pieces)
    return f"Spaces and line ends alone take {blank} of the {counted(len(pieces), 'token')}."


# Each panel's label, example and finding.
_PANELS: dict[str, tuple[str, str, Callable[[str, Sequence[Piece]], str]]] = {
    "letters": ("A word to spell", "strawberry", _letters),
    "numbers": ("A sum", "1250 + 125 = 1375", _numbers),
    "code": ("Some code", "if ready:\n    return total", _spaces),
}


def _draw() -> str:
    encoder = english_by("bpe")
    findings = []
    for name, column in zip(_PANELS, st.columns(len(_PANELS), border=True), strict=True):
        with column:
            findings.append(_panel(name, encoder))
    st.caption("This is BPE, the method behind most chat models, trained here on English prose.")
    return (
        f"It sees tokens, not letters. {findings[0]} It has to learn the spelling of each token "
        "by heart, and in a sum, which digits each token hides."
    )


def _panel(name: str, encoder: Encoder) -> str:
    label, example, find = _PANELS[name]
    text = lesson_text(label, example, key=f"lesson_blind_{name}_text")
    pieces = encoder.split(text)
    token_view(encoder, text, key=f"lesson_blind_{name}", pieces=pieces, legend=False)
    ids = tiles(tile(str(piece.id), "other") for piece in pieces)
    st.html(f'<div class="wb-way" data-testid="wb-model-sees">All that the model sees:{ids}</div>')
    finding = find(text, pieces)
    st.text(finding)
    return finding


STEP = LessonStep(
    slug="blind-spots",
    title="Letters, numbers and code",
    idea="You see letters and digits. A model sees only ids, and an id says nothing of what is "
    "inside its token. That is one reason why models miscount letters and fumble sums.",
    try_this="Put a space between the letters of the word. Add 1 to a number. Indent the code "
    "further.",
    question="Why might a model that writes fine essays miscount the letters in a word?",
    draw=_draw,
)
