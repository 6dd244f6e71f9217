"""How a page declares its state. Each page has a `choices.py` with a `PAGE`."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any
from urllib.parse import quote

import streamlit as st

from workbench.ui.server.browser_store import BrowserStore

# Stands for a choice that is at its default.
UNSET: Any = object()
# Mail programs and proxies cut longer addresses. The text has this much room, as has all the rest.
LONGEST_QUERY = 4000


@dataclass
class Carried:
    """What a link does with one choice."""

    values: list[str] = field(default_factory=list)
    # Whether it leaves some of it with the browser, and what Share then says.
    withholds: bool = False
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Choice:
    """A key of the session's state. Its default is its widget's, or what `setdefault` is given."""

    # With `*`, a family of keys.
    key: str
    # The type of a value that has no widget to check it.
    kind: Any = None
    # Keeps it out of links, both ways. It is what Share calls it, or empty if Share need not.
    private: str | None = None
    # Its name in a link, if that is not its key. A released name is kept for ever.
    name: str | None = None
    # False where it only passes through a page, and is no part of that page's view.
    in_view: bool = True
    # Whether `get` itself tells a choice from the default.
    knows_default: bool = False

    def hidden(self) -> "Choice":
        return replace(self, in_view=False)

    def get(self, key: str) -> Any:
        return st.session_state.get(key, UNSET)

    def set(self, key: str, value: Any) -> None:
        st.session_state[key] = value

    def unset(self, key: str) -> None:
        st.session_state.pop(key, None)

    def dump(self, value: Any, files: dict[str, bytes]) -> str:
        """As JSON. Whatever is too large for that goes into `files`, by its digest."""
        plain = _adapter(self.kind).dump_python(value, mode="json") if self.kind else _plain(value)
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))

    def load(self, stored: str, store: BrowserStore) -> Any:
        """Damage is a ValueError, as in `take`."""
        if self.kind:
            return _adapter(self.kind).validate_json(stored, strict=True)
        return _plain(parsed(stored))

    def carry(self, value: Any) -> Carried:
        written = self.dump(value, {})
        # Text goes without quotes, unless it would then be read as something else.
        if isinstance(value, str) and _as_json(value) == written:
            written = value
        return Carried([written]) if is_whole(written) else Carried(withholds=True)

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        if not is_whole(values[-1]) or encoded_length(values[-1]) > LONGEST_QUERY:
            raise ValueError
        return self.load(_as_json(values[-1]), store)


def controls(*keys: str, private: str | None = None) -> list[Choice]:
    return [Choice(key, private=private) for key in keys]


class Page:
    """Where several choices fit a key, the first has it.

    `mirrors` are controls that only show another choice. `momentary` ones hold nothing to keep.
    """

    def __init__(
        self, *choices: Choice, mirrors: Iterable[str] = (), momentary: Iterable[str] = ()
    ) -> None:
        self.choices, self.passing = choices, (*mirrors, *momentary)
        self._known: dict[str, Choice | None] = {}

    def is_passing(self, key: str) -> bool:
        return any(fnmatchcase(key, pattern) for pattern in self.passing)

    def named(self, name: str) -> tuple[str, Choice] | None:
        """The key and the choice that a part of a link may set."""
        for choice in self.choices:
            if choice.name == name:
                return choice.key, choice
        found = self.choice_of(name)
        return (name, found) if found and found.private is found.name is None else None

    def choice_of(self, key: str) -> Choice | None:
        if key not in self._known:
            if len(self._known) > 10_000:
                self._known = {}
            fitting = (choice for choice in self.choices if fnmatchcase(key, choice.key))
            self._known[key] = None if self.is_passing(key) else next(fitting, None)
        return self._known.get(key)


def is_whole(text: str) -> bool:
    # Bytes that are not UTF-8, as when a link is cut off, arrive as U+FFFD.
    return "\ufffd" not in text


def encoded_length(text: str) -> int:
    return len(quote(text[: LONGEST_QUERY + 1], safe="", errors="replace"))


def parsed(stored: str) -> Any:
    try:
        return json.loads(stored)
    except RecursionError:
        raise ValueError from None


def _as_json(written: str) -> str:
    try:
        parsed(written)
    except ValueError:
        return json.dumps(written, ensure_ascii=False)
    return written


def _plain(value: Any) -> Any:
    """A value that a widget could hold, and that a browser could be sent."""
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, str):
            each.encode()
        elif isinstance(each, int | float):
            if abs(each) >= 2**53 or math.isnan(each):
                raise ValueError
        elif each is not None:
            raise ValueError
    return value


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
