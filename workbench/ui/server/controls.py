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

    @property
    def options(self) -> list[Any] | None:
        """None for a control that has no list to choose from."""
        listed = getattr(getattr(self.metadata.deserializer, "__self__", None), "options", None)
        return None if listed is None else list(listed)

    def suits(self, value: Any) -> bool:
        """Whether it can be given this. It gives up an unknown option itself, if that is text."""
        facts, default, options = self.metadata, self.default, self.options
        if options is not None:
            listed = value if isinstance(value, list) else [value]
            return (
                isinstance(value, list) == isinstance(default, list)
                and len(listed) <= (facts.max_array_length or len(listed))
                and all(each in options or isinstance(each, str) for each in listed)
            ) or value is default is None
        if facts.value_type not in _NUMBERS:
            return isinstance(value, str if default is None else type(default))
        if type(value) not in (int, float):
            return value is default is None
        return bool(facts.deserializer(facts.serializer(value)) == value)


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
