"""Guess the split: the learner places the cuts, and then sees the real ones and the reason."""

from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

import streamlit as st

from workbench.subword.encoding.explain import Explanation, explain
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.subword.tokenizer import Tokenizer
from workbench.ui.learn.inputs import lesson_text
from workbench.ui.learn.player import with_marks
from workbench.ui.learn.step import LessonStep
from workbench.ui.learn.vocabularies import english
from workbench.ui.widgets import messages
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.explanation import explain_span
from workbench.wording import counted

WORDS = ("unhappiness", "together", "tokenizer", "rewriting", "strawberry", "Together", "nowhere")
_LONGEST = 40
_TYPED, _BOARD, _GUESSES = "lesson_guess_text", "lesson_guess", "lesson_guesses"


def word_to_guess(tokenizer: Tokenizer, text: str) -> tuple[Explanation, str]:
    """The text's first word, and a notice if that is not all of it."""
    text, notice = text.strip(), ""
    word = explain(tokenizer, text, 0)
    if word is None or len(word.escaped) > _LONGEST:
        notice = "That word is too long to guess, so the example is shown. Try a shorter one."
        return word_to_guess(tokenizer, WORDS[0])[0], notice
    if len(TENSOR2TENSOR.words.spans(text)) > 1:
        notice = f"No piece reaches past the end of a word, so only “{word.word}” is shown."
    return word, notice


def verdicts_on(word: Explanation, guess: Iterable[int]) -> dict[int, str]:
    """A cut is named by the number of characters before it, in the escaped word."""
    real, guessed = set(accumulate(len(match.token) for match in word.matches[:-1])), set(guess)
    return {
        cut: "wrong" if cut not in real else "right" if cut in guessed else "missed"
        for cut in sorted(real | guessed)
    }


def score(verdicts: dict[int, str]) -> str:
    right, missed, wrong = map(list(verdicts.values()).count, ("right", "missed", "wrong"))
    if not right + missed:
        return f"The word is one piece, so {'there is no cut (✕)' if wrong else 'you are right'}."
    parts = [f"You found {right} of {counted(right + missed, 'cut')} (✓)"]
    parts += [f"missed {missed} (!)"] * bool(missed)
    parts += [f"put {wrong} where there is none (✕)"] * bool(wrong)
    return ", ".join(parts) + ("." if missed or wrong else ". Exactly right.")


def _take_guess() -> None:
    guess = st.session_state[_BOARD].get("guess")
    if guess and (word := explain(english(), guess["word"], 0)):
        st.session_state.setdefault(_GUESSES, {})[word.word] = verdicts_on(word, guess["cuts"])


def _next_word() -> None:
    current = st.session_state.get(_TYPED)
    word = WORDS[(WORDS.index(current) + 1) % len(WORDS) if current in WORDS else 0]
    st.session_state[_TYPED] = word
    st.session_state.get(_GUESSES, {}).pop(word, None)


def _draw() -> str:
    tokenizer = english()
    game, why = st.columns([5, 4], gap="medium")
    with game:
        board, buttons = st.container(), st.container(horizontal=True, vertical_alignment="center")
        typed = lesson_text("Or a word of your own", WORDS[0], key=_TYPED)
        word, notice = word_to_guess(tokenizer, typed)
        if notice:
            messages.notice(notice)
    guesses: dict[str, dict[int, str]] = st.session_state.setdefault(_GUESSES, {})
    verdicts = guesses.get(word.word)
    with board:
        _board(word, verdicts)
    with buttons:
        st.button("Another word", on_click=_next_word)
        if guesses:
            exact = sum(set(each.values()) <= {"right"} for each in guesses.values())
            st.caption(f"Score: {exact} of {counted(len(guesses), 'word')} exactly right")
    with why:
        if verdicts is None:
            st.caption(
                f"The vocabulary has {tokenizer.vocab_size:,} entries, learned from the English "
                "sample. With the keyboard: ← and → move, space cuts, and Enter reveals the cuts."
            )
        elif told := explain_span(tokenizer, word.word, tokenizer.split(word.word), (0, 1)):
            st.html(told.html)
    return _answer(word)


def _board(word: Explanation, verdicts: dict[int, str] | None) -> None:
    prompt = "Click between the characters. The _ ends the word, and may be a piece by itself."
    if word.escapes:
        prompt += " What the vocabulary cannot write as it stands is shown escaped."
    data = {
        "word": word.word,
        "characters": list(map(with_marks, word.escaped)),
        "verdicts": verdicts,
        "said": prompt if verdicts is None else score(verdicts),
    }
    mount("guess", data, key=_BOARD, folder=Path(__file__).parent, on_guess_change=_take_guess)


def _answer(word: Explanation) -> str:
    first, *rest = (with_marks(match.token) for match in word.matches)
    here = (
        f"Here the longest entry that fits the start is “{first}”, and the rest is {' '.join(rest)}"
        if rest
        else f"Here the whole of “{first}” is an entry, so there is no cut"
    )
    return (
        "Only by luck. Entries are strings that were common in the corpus, and the longest that "
        f"fits is taken, from the left, with no thought for what follows. {here}."
    )


STEP = LessonStep(
    slug="guess",
    title="Guess the split",
    idea="A word is cut by taking the longest entry that fits, from the left, again and again.",
    try_this="Click where the cuts will fall, then reveal them.",
    question="Do the cuts follow a word's meaning?",
    draw=_draw,
)
