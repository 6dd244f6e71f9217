"""Messages that may quote the user. Streamlit's own alerts would read them as Markdown."""

import html
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import streamlit as st

from workbench.errors import WorkbenchError, collect_notices
from workbench.ui.server.classroom.paths import without_server_paths

# Control codes, lone surrogates, and the overrides that would reorder the rest of a message.
_UNSHOWABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def error(text: str) -> None:
    _show("error", "alert", text)


def notice(text: str) -> None:
    _show("notice", "status", text)


def success(text: str) -> None:
    _show("success", "status", text)


@contextmanager
def reporting(already_shown: Collection[str] = ()) -> Iterator[list[str]]:
    """Show the block's notices after it, and a refusal as a message instead of a traceback."""
    refusal = None
    with collect_notices() as notices:
        try:
            yield notices
        except WorkbenchError as caught:
            refusal = str(caught)
    for text in notices:
        if text not in already_shown:
            notice(text)
    if refusal is not None:
        error(refusal)


def notice_markup(text: str) -> str:
    """For a notice within other markup. It must name none of the server's paths."""
    return _markup("notice", "status", text)


def _show(kind: str, role: str, text: str) -> None:
    st.html(_markup(kind, role, without_server_paths(text)))


def _markup(kind: str, role: str, text: str) -> str:
    safe = html.escape(_UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text))
    return (
        f'<div class="wb-message wb-{kind}" role="{role}" data-testid="wb-{kind}">'
        f"<span>{safe}</span></div>"
    )
