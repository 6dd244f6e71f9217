"""One step at a time: where you are, the idea, the picture, the thing to try and the question."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import streamlit as st

from workbench.ui.learn.inputs import projected
from workbench.ui.learn.step import LessonStep, answer_key
from workbench.ui.session import links
from workbench.ui.widgets import messages

_CURRENT, _PICKED = links.LESSON_STEP, "lesson_picked"


def teach(steps: Sequence[LessonStep]) -> None:
    """A step's words and its answer are plain text, so an answer may quote the learner."""
    sheets = ["frame.css", "pictures.css", *["projector.css"] * projected()]
    styles = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in sheets)
    st.html(f"<style>{styles}</style>")
    with st.container(key="lesson", gap="small"):
        with st.container(gap="xsmall"):
            slugs = [step.slug for step in steps]
            at = _place(slugs)
            step = steps[at]
            with st.container(horizontal=True, vertical_alignment="center", key="lesson_top"):
                st.html(f'<h1 data-testid="wb-lesson-title">{at + 1}. {escape(step.title)}</h1>')
                _navigation(slugs, at)
            st.html(f'<p class="wb-idea">{escape(step.idea)}</p>')
        answer = ""
        with st.container(key=f"lesson_picture_{step.slug}"), messages.reporting():
            answer = step.draw()
        st.session_state.pop(links.LINKED_TEXTS, None)
        _prompts(step, answer)


def _place(slugs: list[str]) -> int:
    if st.session_state.setdefault(_CURRENT, slugs[0]) not in slugs:
        wanted = str(st.session_state[_CURRENT])[:40]
        messages.notice(f"The lesson has no step “{wanted}”, so it starts from the first.")
        _go(slugs[0])
    return slugs.index(st.session_state[_CURRENT])


def _go(slug: str) -> None:
    st.session_state[_CURRENT] = slug


def _navigation(slugs: list[str], at: int) -> None:
    st.session_state[_PICKED] = slugs[at]
    with st.container(
        horizontal=True,
        vertical_alignment="center",
        gap="xsmall",
        width="content",
        key="lesson_navigation",
    ):
        st.button("Back", disabled=at == 0, on_click=_go, args=(slugs[at - 1],), key="lesson_back")
        st.segmented_control(
            "Step",
            slugs,
            format_func=lambda slug: str(slugs.index(slug) + 1),
            key=_PICKED,
            required=True,
            on_change=lambda: _go(st.session_state[_PICKED]),
            label_visibility="collapsed",
        )
        st.button(
            "Next",
            type="primary",
            disabled=at == len(slugs) - 1,
            on_click=_go,
            args=(slugs[(at + 1) % len(slugs)],),
            key="lesson_next",
        )


def _prompts(step: LessonStep, answer: str) -> None:
    with st.container(key=f"lesson_prompts_{step.slug}"):
        left, right = st.columns([1, 2])
        left.html(f'<div class="wb-prompt"><b>Try this</b> {escape(step.try_this)}</div>')
        with right.container(key="lesson_question", gap="xxsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.html(f'<div class="wb-question"><b>Question</b> {escape(step.question)}</div>')
                shown = st.toggle("Show the answer", key=answer_key(step.slug))
            if shown and answer:
                st.html(f'<div data-testid="wb-answer">{escape(answer)}</div>')
