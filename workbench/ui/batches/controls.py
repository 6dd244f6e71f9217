"""What the page's three jobs draw alike."""

from collections.abc import Iterable
from html import escape

import streamlit as st

from workbench.tokens import Encoder
from workbench.ui.session import state


def number_within(label: str, low: int, high: int, *, key: str, step: int = 1) -> int:
    """A number that is kept from page to page, and brought within bounds that have changed."""
    st.session_state[key] = min(max(st.session_state.get(key, low), low), high)
    return st.number_input(label, low, high, step=step, width=150, key=key, persist_state="session")


def figures(items: Iterable[tuple[str, str, str]]) -> None:
    """Each is a name, a value and what it means."""
    st.html(figures_markup(items))


def figures_markup(items: Iterable[tuple[str, str, str]]) -> str:
    markup = "".join(
        f'<div title="{escape(meaning)}"><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>'
        for name, value, meaning in items
    )
    return f'<dl class="wb-counts" data-testid="wb-counts">{markup}</dl>'


def command_name(encoder: Encoder, shown: str) -> str:
    """Introduce a command, and return what it should call the tokenizer on offer as `shown`."""
    origin, name = encoder.origin, state.command_line_name(shown)
    st.caption("The same on the command line:" if name else "Save the tokenizer, and then:")
    if name and name != shown and origin.revision:
        return f"{origin.source}@{origin.revision}"
    return name or shown
