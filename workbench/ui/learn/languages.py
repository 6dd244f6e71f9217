"""One sentence in twelve languages, under a vocabulary of English and one of them all."""

import streamlit as st

from workbench.tokens import Encoder
from workbench.ui.learn.inputs import lesson_text
from workbench.ui.learn.pictures import bar, sentence
from workbench.ui.learn.step import LessonStep
from workbench.ui.learn.vocabularies import (
    english,
    multilingual_without,
    parallel_sentences,
    texts_without,
)
from workbench.ui.widgets import messages
from workbench.wording import counted


def _draw() -> str:
    sentences = parallel_sentences()
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = st.selectbox(
            "Sentence",
            range(len(sentences)),
            format_func=lambda at: sentences[at]["English"],
            key="lesson_languages_sentence",
            persist_state="session",
            label_visibility="collapsed",
        )
        editing = st.toggle("Edit the translations", key="lesson_languages_editing")
    texts = _translations(chosen, editing)
    alone, shared = english(), multilingual_without(chosen)
    before, after = _costs(alone, texts), _costs(shared, texts)
    most = max(*before.values(), *after.values())
    rows = "".join(
        f'<div class="wb-price"><b>{language}</b>{sentence(text)}'
        f"{bar(before[language], most, _price(before, language), 'orange')}"
        f"{bar(after[language], most, _price(after, language))}</div>"
        for language, text in texts.items()
    )
    st.html(
        '<div data-testid="wb-prices"><div class="wb-price wb-price-heading"><span></span>'
        "<small>Model-written translations. × compares with English.</small>"
        f"<div><b>Trained on English</b><small>{alone.vocab_size:,} entries</small></div>"
        f"<div><b>Trained on all twelve</b><small>{shared.vocab_size:,} entries, from the other "
        f"{len(sentences) - 1} sentences</small></div></div>{rows}</div>"
    )
    if not set(texts.values()).isdisjoint(texts_without(chosen)):
        messages.notice(
            "The twelve-language vocabulary was trained on one of these very lines, which "
            "favours it. Choose that sentence from the list to have it left out."
        )
    dearest = max(before, key=before.__getitem__)
    return (
        f"{dearest}, with {counted(before[dearest], 'token')} to English's {before['English']}: "
        "what a vocabulary has not learned, it must spell out. Trained on all twelve, it charges "
        f"{dearest} {after[dearest]} and English {after['English']}. The languages now share one "
        "list, and it has seen far less English."
    )


def _translations(chosen: int, editing: bool) -> dict[str, str]:
    given = parallel_sentences()[chosen]
    if not editing:
        return given
    typed = lesson_text(
        "A line for each language, in the order below. Press Ctrl+Enter to apply.",
        "\n".join(given.values()),
        key=f"lesson_languages_text_{chosen}",
        lines=True,
        in_links=False,
    )
    lines = [line for line in typed.split("\n") if line.strip()]
    if len(lines) == len(given):
        return dict(zip(given, lines, strict=True))
    messages.notice(
        f"The text has {counted(len(lines), 'line')}, so the example is shown. "
        f"Give one for each of the {len(given)} languages."
    )
    return given


def _costs(encoder: Encoder, texts: dict[str, str]) -> dict[str, int]:
    return {language: len(encoder.encode(text)) for language, text in texts.items()}


def _price(costs: dict[str, int], language: str) -> str:
    return f"{counted(costs[language], 'token')} · {costs[language] / costs['English']:.1f}×"


STEP = LessonStep(
    slug="languages",
    title="Who pays more",
    idea="Models charge by the token, and can hold only so many at once. So the same thought can "
    "cost far more in a language that the vocabulary was not trained on.",
    try_this="Choose another sentence, or edit one into your own words.",
    question="Who pays most under the English vocabulary, and what changes when it is shared?",
    draw=_draw,
)
