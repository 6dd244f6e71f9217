"""What follows the user from page to page: the text and the tokenizer.

Both live under keys of their own, since Streamlit drops a widget's state on a page switch.
"""

import threading
import time
from collections.abc import Callable, Container
from contextlib import nullcontext, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from workbench.analysis.measuring.cache import Cache
from workbench.errors import HubError, SettingError, WorkbenchError, collect_notices, notify
from workbench.hosting import allowed_models
from workbench.library import Library
from workbench.origin import Progress, ignore_progress
from workbench.tokenizers import known_models
from workbench.tokenizers.known_models import KNOWN_MODELS, MISTRAL, MISTRAL_2023
from workbench.tokenizers.loading import is_on_hub, load_named
from workbench.tokenizers.samples import OPENING_SAMPLE, SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.tokens import Encoder
from workbench.ui.server.classroom import as_host, in_classroom, visitor_library
from workbench.ui.session.edited_text import EditedText
from workbench.ui.session.tab import current_tab

# Each shows something about tokenizers. The app opens on the first.
EXAMPLES = {
    "Prose": (
        "A tokenizer cuts text into pieces. The words it has seen most often are kept whole, while "
        "rarer ones, like unputdownable, fall apart.\nWhat it has no token for, it spells out: 🦉"
    ),
    "Numbers": "In 1999 it cost $1,234.50; by 2024, $12345.\n127 + 677 = 804\n3.14159, 1e-9, ½",
    "Code": 'def read_all(path):\n    with open(path) as f:\n        return f.read() + "\\n"',
    "Emoji": "One owl 🦉, a thumb 👍🏽, a family 👨‍👩‍👧 and a flag 🇳🇿",
    "Scripts": (
        "Привет, мир\nمرحبا بالعالم\nשלום עולם\nनमस्ते दुनिया\n你好，世界\ncaf\u00e9 is not cafe\u0301"
    ),
    "White space": "one space, two  spaces,\ta tab\n\nno-break\u00a0space, zero\u200bwidth, end ",
    "Special tokens": (
        "The first text<EOS>and the second<EOS><pad><pad>\n"
        "Each tokenizer has its own: Mistral ends a text with </s>, and GPT-4o with <|endoftext|>"
    ),
}
# By its path, the models that a page shows until the user chooses. Other pages show a sample.
# The older Mistral has more to find and to fix, and a quarter of the tokens to go through.
OPENING_MODELS = {
    "": [MISTRAL],
    "compare": [MISTRAL, MISTRAL_2023],
    "review": [MISTRAL_2023],
    "explore": [MISTRAL],
    "adapt": [MISTRAL_2023],
}
# Stored links mean the model by these titles. By any other, they mean the library's tokenizer.
_BEFORE_THE_LIBRARY = (
    *("GPT-2", "RoBERTa", "DistilBERT", "Multilingual BERT"),
    *("XLM-R", "T5", "SmolLM2", "ByT5"),
)
# Tokenizers by name, each with a way to open it.
Offers = dict[str, Callable[[], Encoder]]
_Value = TypeVar("_Value")
TRAIN_PRESET, MODEL_VIEW = "train_preset", "model_view"
_MOST_OFFERED_IN_A_CLASSROOM = 16
_OPENED = Cache[Encoder](1_500_000, lambda encoder: max(encoder.vocab_size, 25_000), fewest=8)
RETRY_SECONDS = 30


def page_file(name: str) -> Path:
    return Path(__file__).parents[1] / "pages" / f"{name}.py"


def last_result(key: str, inputs: object, make: Callable[[], _Value]) -> _Value:
    """The session keeps one value under `key`, and makes it again when the inputs change."""
    if key not in st.session_state or st.session_state[key][0] != inputs:
        st.session_state[key] = inputs, make()
    value: _Value = st.session_state[key][1]
    return value


def library() -> Library:
    return visitor_library() if in_classroom() else Library()


def models() -> dict[str, str]:
    """The published models on offer: each one's listed name, and the name that loads it."""
    saved = set(library().names()).difference(_BEFORE_THE_LIBRARY)
    return {_beside(title, saved, "published"): name for title, name in _models_by_title().items()}


def _models_by_title() -> dict[str, str]:
    if in_classroom():
        return allowed_models()
    return {title: model.loaded_as for title, model in KNOWN_MODELS.items()}


def listed_name(typed: str) -> str:
    """What was typed into a picker, as the list spells it."""
    offers = tokenizers()
    if typed in offers:
        return typed
    hub_names = {model.source: model for model in KNOWN_MODELS.values() if "/" in model.source}
    if not (known := known_models.find(typed) or hub_names.get(typed)):
        raise SettingError(
            f"The list has no {typed!r:.60}.",
            f"{known_models.suggestion(typed)} Use Add for any other.",
        )
    if known.title not in offers:
        twin = twin_of(known.title)
        raise SettingError(
            f"This classroom does not offer {known.title}.",
            f"{twin} has the same vocabulary." if twin else "Ask its host to allow it.",
        )
    return known.title


def twin_of(title: str) -> str | None:
    """An open model on offer that has this one's vocabulary."""
    known = KNOWN_MODELS.get(title)
    return known.twin if known and known.twin in models() else None


def opening_models() -> list[str]:
    """This page's examples, of those on offer."""
    offered = models()
    return [title for title in OPENING_MODELS.get(current_tab().page, ()) if title in offered]


def opening_name() -> str:
    return next(iter(opening_models()), OPENING_SAMPLE)


def edited_text() -> EditedText:
    edited: EditedText = st.session_state.setdefault("edited_text", EditedText(EXAMPLES["Prose"]))
    return edited


def current_text() -> str:
    return edited_text().text


def set_text(text: str) -> None:
    edited_text().replace(text)


def tokenizers() -> Offers:
    """Every tokenizer that can be chosen. Opening one may warn or fail."""
    offers: Offers = {name: partial(sample_vocabulary, name) for name in SAMPLE_VOCABULARIES}
    offers |= {shown: partial(open_saved, name) for name, shown in saved_names().items()}
    for name, encoder in offered().items():
        offers[_beside(name, offers, "this session")] = partial(_itself, encoder)
    return offers | {title: partial(open_model, title, name) for title, name in models().items()}


def offer(name: str, encoder: Encoder) -> str:
    """List a tokenizer for this session only, and return its listed name."""
    name = _beside(name, {*SAMPLE_VOCABULARIES, *models(), *saved_names().values()}, "this session")
    offered().pop(name, None)
    offered()[name] = encoder
    if in_classroom() and len(offered()) > _MOST_OFFERED_IN_A_CLASSROOM:
        withdraw(next(iter(offered())))
    return name


def withdraw(name: str) -> None:
    offered().pop(name, None)


def saved_names() -> dict[str, str]:
    """Each library name, with its listed name. They differ if a sample or model has the name."""
    names, built_in = library().names(), _built_in()
    taken = {*built_in, *names}
    return {name: _beside(name, taken, "library") if name in built_in else name for name in names}


def is_shared(shown: str) -> bool:
    """Whether it is in a library that everyone who uses this app can see."""
    saved = [name for name, on_offer in saved_names().items() if on_offer == shown]
    return bool(saved) and not (in_classroom() and visitor_library().is_own(saved[0]))


def saved_now(name: str, fingerprint: str) -> str | None:
    """The listed name of one that was saved as `name`. Another tab may have renamed it."""
    saved = saved_names()
    for each in sorted(saved, key=lambda other: other != name):
        with collect_notices(), suppress(WorkbenchError):
            if open_saved(each).fingerprint == fingerprint:
                return saved[each]
    return None


def keep(wanted: str, encoder: Encoder) -> str:
    """Save in the library, and return the listed name."""
    name = library().keep(wanted, encoder)
    return saved_names().get(name, name)


def preset_training(**train_options: Any) -> None:
    """Have Train open filled in with these options of `train`, and the others at their defaults.

    `groups=True` turns weighting on, by the likeliest column. Unknown names are ignored.
    """
    st.session_state[TRAIN_PRESET] = train_options


def command_line_name(shown: str) -> str | None:
    """A listed tokenizer's name on the command line, if it has one."""
    saved = saved_names()
    if shown in SAMPLE_VOCABULARIES:
        return None if shown in saved else shown
    if model := models().get(shown):
        return None if model in saved else model
    return next((name for name in saved if saved[name] == shown), None)


def choose_tokenizer(name: str) -> None:
    st.session_state["current_tokenizer"] = name


def current_tokenizer_name() -> str:
    """The chosen name, or the page's example if there is none or it has been renamed or deleted."""
    chosen = st.session_state.get("current_tokenizer")
    return str(chosen) if chosen in tokenizers() else opening_name()


def current_tokenizer() -> Encoder:
    return tokenizers()[current_tokenizer_name()]()


def open_saved(name: str) -> Encoder:
    path = library().path(name)
    try:
        status = path.stat()
    except OSError:
        return library().open(name)  # It names the cause.
    version = (name, path, status.st_ino, status.st_mtime_ns, status.st_size)
    return _OPENED.get(version, partial(as_host, partial(library().open, name)))


def _built_in() -> set[str]:
    return {*SAMPLE_VOCABULARIES, *_models_by_title().keys() & _BEFORE_THE_LIBRARY}


def offered() -> dict[str, Encoder]:
    """The tokenizers that only this session has."""
    own: dict[str, Encoder] = st.session_state.setdefault("offered_tokenizers", {})
    return own


def _itself(encoder: Encoder) -> Encoder:
    return encoder


def _beside(name: str, taken: Container[str], place: str) -> str:
    while name in taken:
        name = f"{name} ({place})"
    return name


# Each with its notices.
_MODELS = Cache[tuple[Encoder, list[str]]](1_500_000, lambda kept: kept[0].vocab_size, fewest=8)
# The list of models bounds it. A failure is its time, cause and remedy.
_failed: dict[str, tuple[float, str, str]] = {}
# One at a time, since transformers' lazy imports are not safe between threads.
_opening = threading.Lock()


def open_model(title: str, name: str) -> Encoder:
    """Its warnings are repeated on every call, since each visitor needs to see them."""

    def with_progress() -> tuple[Encoder, list[str]]:
        with st.spinner(f"Opening {title}", show_time=True):
            bar, page = st.empty(), copy_context()

            def show(stage: str, done: float | None) -> None:
                page.run(bar.progress, done or 0.0, stage)

            try:
                return _load(name, show)
            finally:
                bar.empty()

    failure = _failed.get(name)
    if failure and time.monotonic() - failure[0] < RETRY_SECONDS:
        raise HubError(*failure[1:])
    try:
        encoder, notices = _MODELS.get(name, with_progress)
    except WorkbenchError as error:
        _failed[name] = time.monotonic(), error.cause, error.remedy
        raise
    for notice in notices:
        notify(notice)
    return encoder


def ready_tokenizers() -> dict[str, Encoder]:
    """Those that need no wait: the models that are open, this session's own, and a sample."""
    opened = {title: kept[0] for title, name in models().items() if (kept := _MODELS.peek(name))}
    return opened | offered() | {OPENING_SAMPLE: sample_vocabulary(OPENING_SAMPLE)}


def open_examples() -> None:
    """For a thread at launch, so that the first visitor does not wait for them."""
    for title in dict.fromkeys(title for titles in OPENING_MODELS.values() for title in titles):
        with suppress(WorkbenchError):
            encoder, _ = _MODELS.get(title, partial(_load, title, ignore_progress))
            encoder.split(encoder.fingerprint)


def _load(name: str, progress: Progress) -> tuple[Encoder, list[str]]:
    with _opening if is_on_hub(name) else nullcontext(), collect_notices() as notices:
        return as_host(lambda: load_named(name, progress=progress)), notices
