"""Messages that may quote the user. Streamlit's own alerts would read them as Markdown."""

import html
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from workbench.errors import Message, NamedOption, WorkbenchError, collect_notices, worded
from workbench.options import named, options_of
from workbench.text.options import ReadOptions
from workbench.training.recipe import Recipe
from workbench.ui.server.classroom import without_server_paths

# Control codes, lone surrogates, and the overrides that would reorder the rest of a message.
_UNSHOWABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


# The controls that show a label in place of an option's value.
CHOICE_LABELS = {
    "learn_from": {"assistant": "Assistant", "last": "Last turn", "all": "Everything"},
    "read_as": {"auto": "A request, or else text", "text": "Text", "message": "A user's message"},
    "truncation": {
        "head": "Keep the start",
        "tail": "Keep the end",
        "ends": "Keep both ends",
        "windows": "Overflow into windows",
    },
}
_WITHOUT_A_CONTROL = {"shard_bytes"}
_READING = "|".join(options_of(ReadOptions))
_STORED_OPTION = re.compile(rf"(?<= )({_READING}|scheme)=(?:'([^']*)'|(\d+))?")


def naming(text: str) -> str:
    """The text with each option named as its control."""

    def control(option: NamedOption) -> str:
        if option.value_only:
            # Only export formats are named so.
            from workbench.exports.formats import FORMATS

            known = FORMATS.get(str(option.value))
            return f"“{known.title}”" if known else str(option)
        if option.name in _WITHOUT_A_CONTROL:
            return f"{option.flag} on the command line"
        name = f"“{option.label or option.name.replace('_', ' ').capitalize()}”"
        if option.value is None or option.value is True:
            return name
        label = CHOICE_LABELS.get(option.name, {}).get(str(option.value))
        return f"“{label}” as {name}" if label else f"{option.value} as {name}"

    return worded(text, control)


def stored(text: str) -> str:
    """A notice from a saved vocabulary, whose file has its options as Python names them."""
    if isinstance(text, Message):
        return text
    first, *rest = _STORED_OPTION.split(text)
    parts: list[str | NamedOption] = [first]
    for name, word, number, after in zip(*(rest[at::4] for at in range(4)), strict=True):
        request = Recipe if name == "scheme" else ReadOptions
        parts += [named(request, name, word or number), after]
    return Message(*parts)


def error(text: str) -> None:
    _show("error", "alert", naming(text))


def notice(text: str) -> None:
    _show("notice", "status", naming(text))


def notices(texts: Iterable[str]) -> None:
    for text in dict.fromkeys(texts):
        notice(text)


def success(text: str) -> None:
    _show("success", "status", text)


@contextmanager
def reporting(already_shown: Collection[str] = ()) -> Iterator[list[str]]:
    """Show the block's warnings after it, and its error as a message with no traceback."""
    refusal = None
    with collect_notices() as warnings:
        try:
            yield warnings
        except WorkbenchError as caught:
            refusal = caught.message
    notices(text for text in warnings if text not in already_shown)
    if refusal is not None:
        error(refusal)


def notice_markup(text: str) -> str:
    """For a notice within other markup. It must name none of the server's paths."""
    return _markup("notice", "status", naming(text))


def _show(kind: str, role: str, text: str) -> None:
    st.html(_markup(kind, role, without_server_paths(text)))


def _markup(kind: str, role: str, text: str) -> str:
    safe = html.escape(_UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text))
    return (
        f'<div class="wb-message wb-{kind}" role="{role}" data-testid="wb-{kind}">'
        f"<span>{safe}</span></div>"
    )
