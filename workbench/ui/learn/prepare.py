"""The instructor's controls: the tokenizer, the lesson's file and handout, and its steps."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.lesson import file
from workbench.lesson.file import Entry, Lesson, Question
from workbench.lesson.handout import handout
from workbench.lesson.steps import STEPS
from workbench.limits import shown_bytes
from workbench.ui.learn import open_lesson, setting
from workbench.ui.session import jobs, state
from workbench.ui.session.job import Job, Outcome
from workbench.ui.widgets import messages
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.jobs import ended
from workbench.ui.widgets.picker import ABOUT_THE_LIST, add_tokenizer, listed_names, show_refused
from workbench.ui.widgets.upload_box import box_key, take_uploads, upload_box

_SAID, _UPLOADS, _TOKENIZER = "lesson_said", "lesson_uploads", "lesson_tokenizer"
_ADDED, _HANDOUT = "lesson_added", "lesson_handout"
Edit = Callable[[Lesson], Lesson]


def change(edit: Edit, at: int | None = None, said: str = "") -> None:
    """Every edit also keeps what is typed in the steps. One that is `said` can be undone."""
    try:
        edited = edit(open_lesson.as_typed(open_lesson.current()))
        open_lesson.store(edited, at=at, replacing=bool(said))
        st.session_state[_SAID] = messages.success, said
    except WorkbenchError as error:
        st.session_state[_SAID] = messages.error, f"{error.message} The lesson is as it was."


def _open_upload(key: str) -> None:
    def opened(before: Lesson) -> Lesson:
        setting.check_names(lesson := file.read_lesson(upload.content, upload.name))
        return lesson

    for upload in take_uploads(key):
        change(opened, 0, f"Opened “{upload.name[:80]}”.")
    st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1
    st.session_state["lesson_open"] = False


def _use(*names: str) -> None:
    for name in listed_names(names):
        setting.want(name)
        change(partial(replace, tokenizer=name))


def use_added() -> None:
    _use(st.session_state.pop(_ADDED, ""))


def toolbar(lesson: Lesson, at: int) -> None:
    """Draw it after the step, so that the files have what has just been typed."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown("Tokenizer", width="content")
        box = st.container(width=230)
        if added := add_tokenizer(key="lesson_add"):
            # The step's controls are drawn by now, so the next run makes the change.
            st.session_state[_ADDED] = added
            st.rerun()
        st.session_state[_TOKENIZER] = setting.listed(lesson.tokenizer)
        box.selectbox(
            "The lesson's tokenizer",
            list(state.tokenizers()),
            key=_TOKENIZER,
            on_change=lambda: _use(st.session_state[_TOKENIZER] or ""),
            accept_new_options=True,
            placeholder="Choose a tokenizer",
            label_visibility="collapsed",
            help=ABOUT_THE_LIST,
        )
        st.space("stretch")
        if before := open_lesson.replaced():
            st.button("Undo", on_click=change, args=(lambda now: before, 0))
        editing = st.toggle("Edit the lesson", key="lesson_editing", persist_state="session")
        opener = st.popover("Open a lesson", key="lesson_open", on_change="rerun")
        with opener, st.container(width=360):
            turn = st.session_state.get(_UPLOADS, 0)
            take = partial(_open_upload, box_key("lesson_upload", turn))
            label = f"A lesson's .toml file, up to {shown_bytes(file.MOST_BYTES)}"
            upload_box(label, key="lesson_upload", turn=turn, on_change=take)
        typed = open_lesson.as_typed(lesson)
        stem = "-".join(re.findall(r"[^\s!-/:-@\[-`{-~]+", lesson.title.lower()))[:60] or "lesson"
        # A tooltip on these would cover Large type and Share.
        toml = file.lesson_text(typed), f"{stem}.toml", "application/toml"
        st.download_button("Save the lesson", *toml, on_click="ignore")
        wanted = st.button("Download as a handout", icon=":material/download:")
    show_refused()
    if wanted:
        with messages.reporting():
            _make_handout(typed, f"{stem}.html")
    _download_handout()
    show, said = st.session_state.pop(_SAID, (None, ""))
    if said:
        show(said)
    if editing:
        with st.container(border=True):
            _editor(lesson, at)


def _make_handout(lesson: Lesson, name: str) -> None:
    """As a job, so that it takes its turn in a classroom."""
    job = Job(
        partial(handout, lesson, setting.for_handout(lesson)),
        "Making the handout",
        verb="make the handout",
        describe=lambda page: Outcome(file=(name, page)),
    )
    jobs.start(_HANDOUT, job.activity, job)


def _download_handout() -> None:
    if not (job := jobs.latest(_HANDOUT)):
        return
    done = ended(_HANDOUT, job)
    if jobs.tracked()[_HANDOUT].seen:
        jobs.forget(_HANDOUT)
    if not (done and job.outcome.file):
        return
    for notice in job.notices:
        messages.notice(notice)
    name, page = job.outcome.file
    data = {"name": name, "html": page.decode()}
    turn = st.session_state["lesson_handouts"] = st.session_state.get("lesson_handouts", 0) + 1
    mount("download", data, key=f"lesson_download_{turn}", folder=Path(__file__).parent)
    messages.success(f"Your browser is saving “{name}”. It opens with no server and no network.")


def _field(widget: Any, label: str, edit: Callable[[Any, Lesson], Lesson], **details: Any) -> None:
    """A control that edits the lesson. Each run gives it the lesson's value."""
    key = f"lesson_edit_{label}"
    # Setting it needlessly would wipe out what is being typed.
    if st.session_state.get(key) != (value := details.pop("value")):
        st.session_state[key] = value
    widget(
        label, key=key, on_change=lambda: change(partial(edit, st.session_state[key])), **details
    )


def _spliced(start: int, end: int, *entries: Entry) -> Edit:
    return lambda now: replace(now, entries=(*now.entries[:start], *entries, *now.entries[end:]))


def _swapped(at: int, now: Lesson) -> Lesson:
    return _spliced(at, at + 2, now.entries[at + 1], now.entries[at])(now)


def _with(at: int, now: Lesson, **changes: Any) -> Lesson:
    return _spliced(at, at + 1, replace(now.entries[at], **changes))(now)


def _compared(names: list[str], now: Lesson) -> Lesson:
    setting.want(*names)
    return replace(now, compare=tuple(names))


def _editor(lesson: Lesson, at: int) -> None:
    entry, count = lesson.entries[at], len(lesson.entries)
    left, right = st.columns(2, gap="medium")
    with left:
        _field(
            st.text_input,
            "The lesson's title",
            lambda text, now: replace(now, title=text.strip() or now.title),
            value=lesson.title,
            max_chars=file.LONGEST_TITLE,
        )
        _steps(lesson, at)
    with right:
        _field(
            st.text_input,
            "This step's title",
            lambda text, now: _with(at, now, own_title=text.strip()),
            value=entry.own_title,
            placeholder=entry.step.title,
            max_chars=file.LONGEST_TITLE,
        )
        with st.container(horizontal=True, gap="xsmall"):
            for label, to in (("Move earlier", at - 1), ("Move later", at + 1)):
                swap = partial(_swapped, min(at, to))
                st.button(label, disabled=to in (-1, count), on_click=change, args=(swap, to))
            removal = _spliced(at, at + 1), min(at, count - 2), f"Removed step {at + 1}."
            st.button("Remove this step", disabled=count == 1, on_click=change, args=removal)
        if entry.step.slug == "languages":
            _field(
                st.multiselect,
                "Compare, oldest first",
                _compared,
                value=list(filter(None, map(setting.listed, lesson.compare))),
                options=list(state.tokenizers()),
                max_selections=file.MOST_COMPARED,
            )
        _questions(entry, at)


def _steps(lesson: Lesson, at: int) -> None:
    def add() -> None:
        change(_spliced(at + 1, at + 1, Entry(STEPS[st.session_state["lesson_new"]])), at + 1)

    def keep_ticked() -> None:
        ticked = st.session_state["lesson_ticked"]
        if 0 < len(ticked) < len(lesson.entries):
            change(
                lambda now: replace(now, entries=tuple(now.entries[n] for n in sorted(ticked))),
                min(sum(n < at for n in ticked), len(ticked) - 1),
                "Removed a step.",
            )

    places = list(range(len(lesson.entries)))
    st.session_state.update(lesson_ticked=places, lesson_new=None)
    st.pills(
        "Its steps. Click one to remove it",
        places,
        selection_mode="multi",
        format_func=lambda n: f"{n + 1} · {lesson.entries[n].step.title} ✕",
        key="lesson_ticked",
        wrap=True,
        on_change=keep_ticked,
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.selectbox(
            "Add a step",
            list(STEPS),
            format_func=lambda slug: STEPS[slug].title,
            key="lesson_new",
            on_change=add,
            placeholder="Add a step after this one",
            label_visibility="collapsed",
            disabled=len(places) == file.MOST_STEPS,
        )
        back = lambda now: file.built_in(), 0, "Opened the built-in lesson."
        st.button("Use the built-in lesson", on_click=change, args=back)


def _questions(entry: Entry, at: int) -> None:
    def written(number: int, part: str, text: str, now: Lesson) -> Lesson:
        questions = list(now.entries[at].questions)
        questions[number] = questions[number]._replace(**{part: text.strip()})
        return _with(at, now, questions=tuple(each for each in questions if each.ask))

    def add() -> None:
        new = Question(*(st.session_state[f"lesson_new_{part}"].strip() for part in labels))
        if new.ask:
            change(lambda now: _with(at, now, questions=(*now.entries[at].questions, new)))
            st.session_state.update(lesson_new_ask="", lesson_new_answer="")

    labels, most = {"ask": "Question", "answer": "Answer"}, file.LONGEST_QUESTION
    for number, each in enumerate(entry.questions):
        for column, (part, label) in zip(st.columns(2), labels.items(), strict=True):
            edit, value = partial(written, number, part), getattr(each, part)
            about = "Empty it to remove it." if part == "ask" else None
            name = f"{label} {number + 1}"
            _field(column.text_input, name, edit, value=value, max_chars=most, help=about)
    if len(entry.questions) < file.MOST_QUESTIONS:
        with st.form("lesson_new_question", border=False):
            left, right = st.columns(2)
            left.text_input("Your own question", key="lesson_new_ask", max_chars=most)
            right.text_input("Its answer, if any", key="lesson_new_answer", max_chars=most)
            st.form_submit_button("Add the question", on_click=add)
