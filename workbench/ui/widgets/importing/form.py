"""The import form: a drop zone, a box for a name, and a question when a file leaves one open."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from workbench.adapters.openai import NAMES
from workbench.errors import MissingOptionError, WorkbenchError, collect_notices
from workbench.ui.server.classroom import in_classroom, visitor_limits
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.importing.requests import ImportRequest, named_request, upload_requests
from workbench.ui.widgets.uploading.box import box_key, take_uploads, upload_box


@dataclass
class _ImportState:
    waiting: list[ImportRequest] = field(default_factory=list)
    outcomes: list[tuple[Callable[[str], None], str]] = field(default_factory=list)
    added: str | None = None
    # It is part of the widgets' keys. A new key empties a widget, so nothing is imported twice.
    turn: int = 0


def import_form(*, key: str, keep_outcomes: bool = False) -> str | None:
    """Draw the form. On the run that imports a tokenizer, return the name that it is offered by."""
    imports = _import_state(key)
    drop = f"{key}_drop"
    # Above the form, so that a question and its buttons are on the first screen.
    results = st.container()
    upload_box(
        "Upload a tokenizer's files",
        accept_multiple_files=True,
        key=drop,
        turn=imports.turn,
        on_change=_take_files,
        args=(imports, box_key(drop, imports.turn)),
        help="A tokenizer.json, a vocab.txt, a vocab.json with its merges.txt, a SentencePiece "
        "model, a tiktoken rank file, a DELTA word list, a .subwords file or this workbench's "
        ".json. The content tells the format.",
    )
    if not in_classroom():
        _ask_for_a_name(imports, key)
    with st.container():
        for request in [request for request in imports.waiting if not request.question]:
            with st.spinner("Opening the tokenizer", show_time=True):
                _attempt(imports, request)
    with results:
        for show, text in imports.outcomes:
            show(text)
        if imports.waiting:
            _ask(imports, imports.waiting[0], f"{key}_answer_{imports.turn}")
    if not keep_outcomes:
        imports.outcomes = []
    added, imports.added = imports.added, None
    return added


def _import_state(key: str) -> _ImportState:
    imports: _ImportState = st.session_state.setdefault(f"{key}_state", _ImportState())
    return imports


@visitor_limits()
def _take_files(imports: _ImportState, key: str) -> None:
    if not (uploads := take_uploads(key)):
        return
    # Files that wait for an answer stay in memory, so in a classroom new ones take their place.
    # Elsewhere the new ones go first, or an unanswered question would hide theirs.
    imports.waiting = upload_requests(uploads) + ([] if in_classroom() else imports.waiting)
    imports.outcomes, imports.turn = [], imports.turn + 1


def _ask_for_a_name(imports: _ImportState, key: str) -> None:
    with (
        st.form(f"{key}_named", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        given = st.text_input(
            "Or a name or path",
            placeholder="openai-community/gpt2",
            key=f"{key}_name",
            help="A model on the Hugging Face hub, a file or folder on this computer, or one of "
            f"tiktoken's encodings: {', '.join(f'`{name}`' for name in NAMES)}.",
        ).strip()
        revision = st.text_input(
            "Revision",
            placeholder="Optional",
            key=f"{key}_revision",
            width=110,
            help="A branch, tag or commit of a hub model. A commit pins it.",
        ).strip()
        subfolder = st.text_input(
            "Subfolder",
            placeholder="Optional",
            key=f"{key}_subfolder",
            width=110,
            help="Where the model keeps its tokenizer, if not at the top.",
        ).strip()
        submitted = st.form_submit_button("Add")
    if submitted:
        imports.outcomes = (
            [] if given else [(messages.error, "There is no name. Type one, or a path.")]
        )
        if given:
            # The answer to a question that makes way must not pass to the new one.
            imports.turn += bool(imports.waiting)
            imports.waiting.insert(0, named_request(given, revision, subfolder))


def _attempt(imports: _ImportState, request: ImportRequest) -> None:
    with collect_notices() as notices:
        try:
            imports.added = state.keep(request.name, request.open(request.answers))
            imports.outcomes.append((messages.success, f"Imported as “{imports.added}”."))
        except MissingOptionError as question:
            request.question = question
            return
        except WorkbenchError as error:
            imports.outcomes.append((messages.error, error.message))
    imports.outcomes += [(messages.notice, notice) for notice in notices]
    imports.waiting.remove(request)


def _ask(imports: _ImportState, request: ImportRequest, key: str) -> None:
    question = request.question
    assert question
    with st.container(border=True):
        # The widget takes the place of the remedy.
        later = len(imports.waiting) - 1
        st.text(question.cause + f" ({later:,} more to ask about after it.)" * bool(later))
        answer = _answer(question, key)
        with st.container(horizontal=True):
            st.button(
                "Import",
                type="primary",
                key=f"{key}_go",
                disabled=answer is None,
                on_click=_settle,
                args=(imports, request, question.option, key),
            )
            st.button("Skip it", key=f"{key}_skip", on_click=_skip, args=(imports, request, key))


def _answer(question: MissingOptionError, key: str) -> object:
    if question.option == "merges":
        return upload_box("Its merges.txt", key=key)
    if question.option == "encoding":
        usual = ("cp1252", "cp1250", "cp1251", "gb18030", "big5", "shift_jis", "euc_kr")
        return st.selectbox("Its encoding", usual, None, accept_new_options=True, key=key)
    if question.option == "unit":
        units = {"word": "They are ids of words", "char": "They are ids of characters"}
        return st.radio("The numbers", list(units), None, format_func=units.__getitem__, key=key)
    if question.option == "lowercase":
        cases = {True: "Lower-case the text first (uncased)", False: "Keep capitals (cased)"}
        first = 0 if question.suggestion else 1
        return st.radio("Casing", list(cases), first, format_func=cases.__getitem__, key=key)
    return st.selectbox(
        "Cut words as this encoding does, or type a regular expression",
        NAMES,
        NAMES.index(question.suggestion) if question.suggestion in NAMES else None,
        accept_new_options=True,
        key=key,
    )


def _settle(imports: _ImportState, request: ImportRequest, option: str, key: str) -> None:
    # Read now, since a change of answer may arrive together with the click.
    given: Any = st.session_state.get(key)
    if option == "merges":
        if not (uploads := take_uploads(box_key(key))):
            return
        given = uploads[0].content
    request.answers, request.question = replace(request.answers, **{option: given}), None
    imports.outcomes, imports.turn = [], imports.turn + 1


def _skip(imports: _ImportState, request: ImportRequest, key: str) -> None:
    if request.question and request.question.option == "merges":
        take_uploads(box_key(key))
    imports.waiting = [other for other in imports.waiting if other is not request]
    imports.turn += 1
