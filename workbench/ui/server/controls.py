"""Seeing each control as it is drawn, so that a page need only declare its key.

Streamlit tells nobody a widget's default or options. This wraps the two calls that know them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

import streamlit as st

from workbench.ui.server.internals import is_fragment_run, session_state_classes

WATCHER = "place"
_NUMBERS = ("double_value", "int_value", "double_array_value")


@dataclass(frozen=True)
class Control:
    key: str | None
    metadata: Any

    @property
    def default(self) -> Any:
        return self.metadata.deserializer(None)

    def offers(self, value: Any) -> bool:
        """Whether the user could have given it this value."""
        facts, default = self.metadata, self.default
        try:
            sent = facts.serializer(value)
            if facts.deserializer(sent) != value:
                return False
        except Exception:  # The page's own `format_func` runs here, and may raise anything.
            return False
        if facts.formatted_options is not None:
            listed = sent if isinstance(sent, list) else [] if sent is None else [sent]
            same_shape = isinstance(value, list) == isinstance(default, list)
            most = facts.max_array_length or len(listed)
            return same_shape and len(listed) <= most and {*listed} <= {*facts.formatted_options}
        if facts.value_type in _NUMBERS:
            return type(value) in (int, float) or value is default is None
        return isinstance(value, str if default is None else type(default))


class Watcher(Protocol):
    def drawing(self, control: Control) -> bool:
        """Returns whether it holds a declared choice, which then outlasts the control."""

    def defaulting(self, key: str, default: object) -> None: ...

    def after_fragment(self) -> None: ...


@cache
def watch_controls() -> None:
    """From now on, the watcher in a session's state is told of that session's controls."""
    state, proxy = session_state_classes()
    register: Callable[..., Any] = state.register_widget
    setdefault: Callable[..., Any] = proxy.setdefault

    def register_widget(self: Any, metadata: Any, user_key: str | None) -> Any:
        if (watcher := _watcher()) and watcher.drawing(Control(user_key, metadata)):
            metadata = replace(metadata, persist_state="session")
        return register(self, metadata, user_key)

    def noting_default(self: Any, key: str, default: object = None) -> Any:
        if watcher := _watcher():
            watcher.defaulting(key, default)
        return setdefault(self, key, default)

    state.register_widget, proxy.setdefault = register_widget, noting_default


def fragment_has_run() -> None:
    if is_fragment_run() and (watcher := _watcher()):
        watcher.after_fragment()


def _watcher() -> Watcher | None:
    watcher: Watcher | None = st.session_state.get(WATCHER)
    return watcher
