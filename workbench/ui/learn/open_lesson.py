"""The lesson that this browser has open, and what has been typed over its examples.

The lesson is kept as its file's text. Each input has a key of its own, so that a link can set it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.lesson.file import Lesson, built_in, lesson_text, read_lesson
from workbench.lesson.step import Input
from workbench.ui.session.tab import Choice, current_tab
from workbench.ui.widgets.controls import kept

STEP = "lesson_step"
_FILE, _BEFORE = "lesson_file", "lesson_before"


@lru_cache(maxsize=64)
def _read(text: str) -> Lesson | None:
    with suppress(WorkbenchError):
        return read_lesson(text.encode(), "lesson.toml") if text else built_in()
    return None


def current() -> Lesson:
    text = kept(_FILE, str, "", allows=lambda text: bool(_read(text)), called="your lesson")
    return _read(text) or built_in()


def values_at(lesson: Lesson, at: int, read: Callable[[Input], Any]) -> dict[str, Any]:
    """A step's values. Steps share a key, such as the corpus, only while their examples agree."""
    first: dict[str, Any] = {}
    for earlier in reversed(lesson.entries[:at]):
        first |= {
            each.key: earlier.values.get(each.name, each.default) for each in earlier.step.inputs
        }
    entry, repeats = lesson.entries[at], lesson.ids[at] != lesson.entries[at].step.slug

    def own(each: Input) -> Any:
        differs = first.get(each.key, each.default) != each.default
        return read(replace(each, key=f"{each.key}-{at + 1}") if repeats or differs else each)

    return entry.step.values(entry.values, own)


def held(each: Input, *, shown: bool = False) -> Any:
    """What an input holds. One that is not shown is in no link, and no link resets it."""
    allows = each.options.__contains__ if each.options else lambda text: True
    choice = Choice(each.key, type(each.default), each.default, each.key if shown else None, allows)
    current_tab().keep(choice, shown=shown)
    return st.session_state.setdefault(each.key, each.default)


def _typed(each: Input) -> Any:
    value = st.session_state[each.key] if each.key in st.session_state else held(each)
    return value if each.options or not each.fault(value) else each.default


def as_typed(lesson: Lesson) -> Lesson:
    """The lesson with what is now in its steps' inputs as their examples."""
    entries = []
    for at, entry in enumerate(lesson.entries):
        values = values_at(lesson, at, _typed)
        for each in entry.step.inputs:
            if each.follows and values[each.name] == each.defaults[values[each.follows]]:
                del values[each.name]
        entries.append(replace(entry, values=values))
    return replace(lesson, entries=tuple(entries))


def is_changed(lesson: Lesson, at: int) -> bool:
    return values_at(lesson, at, _typed) != values_at(lesson, at, lambda each: each.default)


def reset(lesson: Lesson, at: int) -> None:
    """Put the lesson's own examples in a step's inputs."""

    def put(each: Input) -> Any:
        st.session_state[each.key] = each.default
        held(each)
        return each.default

    values_at(lesson, at, put)


def store(lesson: Lesson, *, at: int | None = None, replacing: bool = False) -> None:
    """Open this lesson, at that step. One that is `replacing` more than a detail can be undone."""
    text = lesson_text(lesson)
    # Whatever is stored must open again.
    read_lesson(text.encode(), "lesson.toml")
    st.session_state[_BEFORE] = as_typed(current()) if replacing else None
    st.session_state[_FILE] = "" if text == lesson_text(built_in()) else text
    for each in range(len(lesson.entries)):
        reset(lesson, each)
    if at is not None:
        st.session_state[STEP] = lesson.ids[at]


def replaced() -> Lesson | None:
    before: Lesson | None = st.session_state.get(_BEFORE)
    return before
