"""What follows the user from page to page: the text and the tokenizer.

Both live under keys of their own, since Streamlit drops a widget's state on a page switch.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import streamlit as st

from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.library import Library
from workbench.tokens import Encoder
from workbench.ui.examples import EXAMPLES

# A source lists the tokenizers that it offers, each by name with a way to open it.
Offers = dict[str, Callable[[], Encoder]]


def library() -> Library:
    return Library()


def current_text() -> str:
    return str(st.session_state.get("current_text", next(iter(EXAMPLES.values()))))


def set_text(text: str) -> None:
    st.session_state["current_text"] = text


def tokenizers() -> Offers:
    """Everything that can be chosen. Of two with one name, the later source's is offered."""
    return {name: opener for source in _SOURCES for name, opener in source().items()}


def choose_tokenizer(name: str) -> None:
    st.session_state["current_tokenizer"] = name


def current_tokenizer_name() -> str:
    """The chosen name, or the first sample's if the choice has been renamed or deleted."""
    chosen = st.session_state.get("current_tokenizer")
    return str(chosen) if chosen in tokenizers() else SAMPLE_VOCABULARIES[0]


def current_tokenizer() -> Encoder:
    return tokenizers()[current_tokenizer_name()]()


def _samples() -> Offers:
    return {name: partial(sample_vocabulary, name) for name in SAMPLE_VOCABULARIES}


def _saved() -> Offers:
    return {name: partial(_open_saved, name) for name in library().names()}


def _open_saved(name: str) -> Encoder:
    path = library().path(name)
    try:
        status = path.stat()
    except OSError:
        return library().open(name)  # It names the cause.
    return _open_version(name, path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _open_version(name: str, path: Path, version: tuple[int, ...]) -> Encoder:
    return library().open(name)


_SOURCES: tuple[Callable[[], Offers], ...] = (_samples, _saved)
