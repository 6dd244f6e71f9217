"""The lesson's tokenizers and model, under this server's rules."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from workbench import hosting
from workbench.errors import SettingError, WorkbenchError, collect_notices, notify
from workbench.lesson import odds
from workbench.lesson.file import Lesson, built_in
from workbench.lesson.naming import needs_download
from workbench.lesson.step import Named, Setting
from workbench.origin import Progress, ignore_progress
from workbench.running.model import open_model
from workbench.tokenizers.samples import OPENING_SAMPLE
from workbench.ui.server.classroom import as_host, in_classroom
from workbench.ui.session import state
from workbench.ui.session.asking import ANSWER_PATH, Answer, Asker, Question
from workbench.ui.session.tab import current_tab

_WANTED, _ASKER = "lesson_wanted_models", "lesson_asker"


def want(*names: str) -> None:
    """Only a tokenizer that the user asks for is downloaded, and never one that a file names."""
    st.session_state.setdefault(_WANTED, set()).update(names)


def _waits(title: str) -> bool:
    model = state.models().get(title)
    return bool(model and title not in st.session_state.get(_WANTED, ()) and needs_download(model))


def listed(name: str) -> str | None:
    try:
        return state.listed_name(name)
    except WorkbenchError:
        return None


def to_download(lesson: Lesson) -> list[str]:
    titles = filter(None, map(listed, [lesson.tokenizer, *lesson.compare]))
    return list(filter(_waits, dict.fromkeys(titles)))


def check_names(lesson: Lesson) -> None:
    for key, names in (("tokenizer", [lesson.tokenizer]), ("compare", lesson.compare)):
        # A file need not name these, and a classroom need not offer them.
        for name in (each for each in names if each not in built_in().compare):
            try:
                state.listed_name(name)
            except SettingError as error:
                raise lesson.refusal(key, error) from None


def _opened(name: str, instead: str) -> Named | None:
    if (title := listed(name)) and not _waits(title):
        # Notices about a tokenizer's file are for the pages that work on it.
        with collect_notices():
            return Named(title, state.tokenizers()[title]())
    why = "not downloaded yet" if title else "not on offer here"
    notify(f"“{name[:60]}” is {why}, so {instead}.", "lesson-tokenizer-missing")
    return None


def setting_of(lesson: Lesson, odds_after: Callable[[Sequence[str]], str]) -> Setting:
    name, encoder = _opened(lesson.tokenizer, "a sample stands in") or Named(
        OPENING_SAMPLE, state.tokenizers()[OPENING_SAMPLE]()
    )

    def compared() -> list[Named]:
        return [found for each in lesson.compare if (found := _opened(each, "it is left out"))]

    return Setting(name, encoder, compared, odds_after)


def _model() -> str | None:
    return hosting.model_to_run() if in_classroom() else odds.ready_model()


def _remedy() -> str:
    if in_classroom():
        return "The host can allow one with --run-model."
    return "Install the extra torch, then download one with “A model's view” on Inspect."


def _odds(model: str, prompts: Sequence[str], progress: Progress = ignore_progress) -> str:
    return odds.odds_picture(as_host(partial(open_model, model)), prompts, progress)


def for_handout(lesson: Lesson) -> Setting:
    """A job has no session, so whatever depends on the visitor is settled here."""
    model, remedy = _model(), _remedy()
    chosen = setting_of(lesson, lambda each: _odds(model, each) if model else odds.left_out(remedy))
    compared = chosen.compared() if "languages" in lesson.ids else []
    return replace(chosen, compared=lambda: compared)


def odds_later(prompts: Sequence[str]) -> str:
    """A place that picture.js fills in, so that typing never waits for the model."""
    if not (model := _model()):
        return odds.missing(_remedy())
    if _ASKER not in st.session_state:
        st.session_state[_ASKER] = Asker(paused=current_tab().is_foreign)
    asker: Asker = st.session_state[_ASKER]

    def work(progress: Progress) -> Answer:
        html = _odds(model, prompts, progress)
        return lambda token: {"html": html}

    asker.question = Question(key := str(hash((model, *prompts))), work)
    route = escape(f"{ANSWER_PATH}?ticket={asker.ticket}")
    return f'<div class="wb-note" data-asks="{route}" data-question="{key}"></div>'
