"""One step at a time: where you are, the idea, the picture, the thing to try and the question."""

from html import escape
from pathlib import Path

import streamlit as st

from workbench.lesson.file import Lesson
from workbench.lesson.pictures import SCRIPTS, STYLES, figure, prose, question, source
from workbench.lesson.step import Shown
from workbench.ui.learn import open_lesson, prepare, setting
from workbench.ui.learn.inputs import draw_input
from workbench.ui.learn.open_lesson import STEP
from workbench.ui.session import links
from workbench.ui.session.tab import current_tab
from workbench.ui.widgets import messages
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.controls import kept, linked

_FOLDER = Path(__file__).parent
_PICKED, _AFRESH = "lesson_picked", "lesson_afresh"


def teach() -> None:
    """A step's words and its answer are plain text, so an answer may quote the learner."""
    # In large type a step must fit a projector, so the instructor's controls go.
    projected = st.session_state.get(links.LARGE_TYPE)
    sheets = ["frame.css", "projector.css"] if projected else ["frame.css"]
    own = "".join((_FOLDER / name).read_text(encoding="utf-8") for name in sheets)
    st.html(f"<style>{source(*STYLES)}{own}</style>")
    prepare.use_added()
    lesson = open_lesson.current()
    tools = None if projected else st.container(key="lesson_tools", gap="xsmall")
    with st.container(key="lesson", gap="xsmall"):
        at = _place(lesson.ids)
        with st.container(horizontal=True, vertical_alignment="center", key="lesson_top"):
            title = prose(lesson.entries[at].title)
            st.html(f'<h1 data-testid="wb-lesson-title">{at + 1}. {title}</h1>')
            _navigation(lesson.ids, at)
        shown = _step(lesson, at)
        _prompts(lesson, at, shown.answer)
    if tools:
        with tools:
            prepare.toolbar(lesson, at)


def _step(lesson: Lesson, at: int) -> Shown:
    idea, name, shown = st.container(key="lesson_idea"), lesson.ids[at], Shown("", "", "")
    row = st.container(horizontal=True, vertical_alignment="bottom", key=f"lesson_inputs_{name}")
    with st.container(gap="xsmall"), messages.reporting():
        with row:
            values = open_lesson.values_at(lesson, at, draw_input)
            _afresh_and_keep(lesson, at)
        for title in setting.to_download(lesson):
            st.button(f"Download {title}'s tokenizer", on_click=setting.want, args=(title,))
        with st.spinner("Working it out. The first run after an install compiles for a while."):
            chosen = setting.setting_of(lesson, setting.odds_later)
            shown = lesson.entries[at].step.show(chosen, **values)
    current_tab().link.pop("text", None)
    idea.html(f'<p class="wb-idea">{prose(shown.idea)}</p>')
    if shown.picture:
        _mount(figure(shown.picture, name), f"lesson_picture_{name}")
    return shown


def _mount(html: str, key: str) -> None:
    data = {"html": html, "turn": st.session_state.get(_AFRESH, 0)}
    mount("picture", data, key=key, folder=_FOLDER, base_script=source(*SCRIPTS))


def _afresh_and_keep(lesson: Lesson, at: int) -> None:
    def afresh() -> None:
        open_lesson.reset(lesson, at)
        _go(lesson.ids[at])
        st.session_state[_AFRESH] = st.session_state.get(_AFRESH, 0) + 1

    with st.container(horizontal=True, gap="xsmall", width="content", key="lesson_again"):
        about = "Hide the answers, and go back to the lesson's example."
        st.button("Start afresh", type="tertiary", on_click=afresh, help=about)
        if not st.session_state.get(links.LARGE_TYPE):
            st.button(
                "Keep my examples",
                disabled=not open_lesson.is_changed(lesson, at),
                on_click=prepare.change,
                args=(lambda typed: typed,),
                help="Make what you typed the lesson's examples, which Start afresh returns to.",
            )


def _place(slugs: list[str]) -> int:
    if kept(STEP, str, slugs[0], name="step") not in slugs:
        wanted = str(st.session_state[STEP])[:40]
        messages.notice(f"The lesson has no step “{wanted}”, so it starts from the first.")
        st.session_state[STEP] = slugs[0]
    return slugs.index(st.session_state[STEP])


def _go(slug: str) -> None:
    """A step that is visited again asks its question again."""
    st.session_state[f"lesson_answer_{st.session_state[STEP]}"] = False
    st.session_state[STEP] = slug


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
            wrap=True,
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


def _prompts(lesson: Lesson, at: int, answer: str) -> None:
    entry, name = lesson.entries[at], lesson.ids[at]
    with st.container(key=f"lesson_prompts_{name}"):
        left, right = st.columns([1, 2])
        left.html(f'<div class="wb-prompt"><b>Try this</b> {escape(entry.step.try_this)}</div>')
        with right.container(key="lesson_question", gap="xxsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                asked = escape(entry.step.question)
                st.html(f'<div class="wb-question"><b>Question</b> {asked}</div>')
                shown = st.toggle("Show the answer", **linked(f"lesson_answer_{name}"))
            if shown and answer:
                st.html(f'<div data-testid="wb-answer">{prose(answer)}</div>')
    if entry.questions:
        _mount("".join(question(*each) for each in entry.questions), f"lesson_asked_{name}")
