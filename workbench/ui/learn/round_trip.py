"""From text to ids and back, a stage at a time."""

from collections.abc import Iterable

import streamlit as st

from workbench.subword.encoding.explain import explain
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.ui.learn.inputs import lesson_text
from workbench.ui.learn.pictures import labelled, sentence, tile, tiles
from workbench.ui.learn.step import LessonStep
from workbench.ui.learn.vocabularies import english
from workbench.wording import counted

EXAMPLE = "The smallest boats sailed home"
_STAGES = {
    "Words": "Cut wherever letters meet spaces or punctuation.",
    "Marks": "End each word with _, so the spaces can come back.",
    "Tokens": "From the left, take the longest piece on the list.",
    "Ids": "Swap each for its number. The model sees only this.",
    "Text again": "Look the ids up, join them and drop the marks.",
}


def _draw() -> str:
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    with left:
        text = lesson_text("Your sentence", EXAMPLE, key="lesson_trip_text")
    reached = right.segmented_control(
        "Go as far as",
        list(_STAGES),
        default="Tokens",
        required=True,
        key="lesson_trip_stage",
        persist_state="session",
    )
    tokenizer = english()
    words = [
        word for at, _ in TENSOR2TENSOR.words.spans(text) if (word := explain(tokenizer, text, at))
    ]
    ids = [match.id for word in words for match in word.matches]
    decoded = tokenizer.decode(ids)
    bodies = [
        _by_word([word.word] for word in words),
        _by_word([word.escaped] for word in words),
        _by_word([match.token for match in word.matches] for word in words),
        _by_word([str(match.id) for match in word.matches] for word in words),
        sentence(decoded),
    ]
    last = list(_STAGES).index(reached)
    rows = (
        labelled(name, note, body) if at <= last else labelled(name, note, "", "wb-to-come")
        for at, ((name, note), body) in enumerate(zip(_STAGES.items(), bodies, strict=True))
    )
    st.html(f'<div data-testid="wb-stages">{"".join(rows)}</div>')
    return (
        f"From the _ that ends each word. The model gets {counted(len(ids), 'id')}, and "
        f"{sum(tokenizer.token_strings[each].endswith('_') for each in ids)} of them end with "
        "that mark. Where two words of letters or digits meet, one space is put back. Any other "
        "spacing is kept in the tokens themselves."
    )


def _by_word(words: Iterable[list[str]]) -> str:
    """A word keeps its tint from one stage to the next."""
    return tiles(
        tiles(tile(part, "other" if at % 2 else "text") for part in parts)
        for at, parts in enumerate(words)
    )


STEP = LessonStep(
    slug="round-trip",
    title="From text to ids and back",
    idea="A model works only with numbers. Every token has one, its id, which is simply its place "
    "in the vocabulary. Turning text into ids is encoding, and the way back is decoding.",
    try_this="Go through the stages and guess each before you show it. Then change one capital "
    "letter and watch the ids.",
    question="The single space between two words gets no token. How does decoding know where to "
    "put it back?",
    draw=_draw,
)
