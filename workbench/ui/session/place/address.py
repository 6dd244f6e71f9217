"""The address of the current view, which the address bar and Share both show."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import streamlit as st

from workbench.ui.session.place.common import EXAMPLE, TEXT
from workbench.ui.session.place.declaration import LONGEST_QUERY, Choice, encoded_length

# Names a choice that the link leaves with its browser, so that a reload knows to look there.
KEPT = "kept"
_IN_WORDS = {
    "corpus_way": "corpus",
    "chat_way": "conversations",
    "edited_text": "text",
    "chosen_span": "chosen word",
    "tokens-page": "page number",
}
Query = list[tuple[str, str]]


@dataclass
class Link:
    settings: Query = field(default_factory=list)
    # It comes last, where the browser replaces it as the user types.
    text: Query = field(default_factory=list)
    # What it cannot carry, in words.
    left_behind: list[str] = field(default_factory=list)

    @property
    def query(self) -> Query:
        return self.settings + self.text

    def address(self, page: str) -> str:
        return f"{page}?{_encoded(self.query)}" if self.query else page


def link_of(chosen: Iterable[tuple[str, Choice, Any]]) -> Link:
    link, room = Link(), LONGEST_QUERY
    for key, choice, value in chosen:
        if not choice.in_view:
            continue
        if choice.private is not None:
            if choice.private:
                link.left_behind.append(f"Not in the link: {choice.private}.")
            continue
        name, carried = choice.name or key, choice.carry(value)
        part = [(name, each) for each in carried.values]
        if choice is not TEXT:
            size = sum(encoded_length(name) + encoded_length(each) + 2 for _, each in part)
            if size > room:
                part, carried.withholds = [], True
                carried.remarks = [f"Not in the link, which has no room for it: {spelled(name)}."]
            else:
                room -= size
        if carried.withholds:
            part.append((KEPT, name))
        (link.text if choice is TEXT else link.settings).extend(part)
        unexplained = [f"Not in the link: {spelled(name)}."] * carried.withholds
        link.left_behind += carried.remarks or unexplained
    link.left_behind = list(dict.fromkeys(link.left_behind))
    return link


def spelled(name: str) -> str:
    return _IN_WORDS.get(name) or name[:40].replace("_", " ")


def show_address(link: Link, serial: int, *, follows_typing: bool) -> None:
    """`st.query_params` would add to the history, and knows nothing of the typing shortcut."""
    data = {
        "settings": _encoded(link.settings),
        "text": _encoded(link.text),
        "typing": follows_typing and {"example": EXAMPLE, "longest": LONGEST_QUERY},
        # A script runs again only if it has changed.
        "serial": serial,
    }
    safe = json.dumps(data).replace("<", "\\u003c")
    st.html(
        f'<span class="wb-script"></span><script>({_script()})({safe})</script>',
        unsafe_allow_javascript=True,
    )


def _encoded(query: Query) -> str:
    return urlencode(query, quote_via=quote, errors="replace")


@cache
def _script() -> str:
    return Path(__file__).with_name("address.js").read_text(encoding="utf-8")
