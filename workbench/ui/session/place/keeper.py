"""Restoring a page's declared choices before it is drawn, and recording them afterwards."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import streamlit as st

from workbench.ui.server.browser_store import BrowserStore, browser_store
from workbench.ui.server.controls import WATCHER, Control, watch_controls
from workbench.ui.session import links, state
from workbench.ui.session.place.address import Link, link_of, show_address, spelled
from workbench.ui.session.place.common import EXAMPLE, TEXT, UNSAVED, Uploads
from workbench.ui.session.place.declaration import UNSET, Choice, Page
from workbench.ui.session.place.opening import opened


class Place:
    """One tab's. It records only what changes in that tab, so tabs do not undo each other."""

    def __init__(self) -> None:
        self.page, self.store = Page(), browser_store()
        self.notices: list[str] = []
        self.is_opening = True
        # The controls of the latest run, by their keys, or their ids where they have none.
        self.drawn: dict[str, Control] = {}
        self._opened: list[Page] = []
        # Each key's JSON as last recorded, or None for its default.
        self._recorded: dict[str, str | None] = {}
        self._defaults: dict[str, Any] = {}
        self._page_defaults: set[str] = set()
        # What came from outside and is as it came, and the keys of it that no control has seen.
        self._restored: dict[str, Any] = {}
        self._unchecked: set[str] = set()
        self._checking: set[str] = set()
        self._damaged: list[str] = []
        self._foreign: set[str] = set()
        # The browser's own, which the user's later changes may have put out of range.
        self._overtaken: set[str] = set()
        self._has_told_failure = False
        self._shown, self._serial = Link(), 0

    def begin(self, page: Page) -> None:
        """Before the page is drawn."""
        query = {name: st.query_params.get_all(name) for name in st.query_params}
        self.store = browser_store()
        self.store.touch()
        changed = self.record()
        if changed or page is not self.page:
            self.notices, self._damaged = [], []
        if changed:
            st.session_state[links.FOREIGN] = False
            self._overtaken |= self._unchecked - self._foreign
        if self._opened and query:
            # Or Streamlit's page would send its first link again when the server restarts.
            st.query_params.clear()
        if page is not self.page:
            self._carry_over(page)
        self.page, self.drawn, self.is_opening = page, {}, page not in self._opened
        if self.is_opening:
            # Once a tab is open, its address is only our own word for what it shows.
            self._open({} if self._opened else query)
            self._opened.append(page)
        if not self._has_told_failure and (failure := self.store.failure()):
            self._has_told_failure = True
            self.notices.append(failure)
        state.edited_text().on_edit = partial(_keep_text, self.store)

    def run(self, draw: Callable[[], None]) -> None:
        """A value that passed for sound may still trip the page, which then opens without them."""
        try:
            draw()
        except Exception:
            suspects = [
                (key, choice)
                for key in self._restored
                # Text and files are the user's work, and any of them will do.
                if (choice := self.page.choice_of(key))
                and not (choice.kind is str or isinstance(choice, Uploads))
            ]
            if not suspects:
                raise
            logging.getLogger(__name__).info("Restored choices were dropped.", exc_info=True)
            for key, choice in suspects:
                choice.unset(key)
                del self._restored[key]
                self._unchecked.discard(key)
            self.record()
            self.notices.append(_DAMAGED)
            st.rerun()
        self._check_drawn()
        self.record()

    def record(self) -> bool:
        """Returns whether anything has changed."""
        current = {key: (choice, value) for key, choice, value in self._chosen()}
        changed = False
        for key in [*current, *filter(self.page.choice_of, self._recorded.keys() - current)]:
            written, files = None, dict[str, bytes]()
            if key in current:
                with suppress(ValueError):
                    written = current[key][0].dump(current[key][1], files)
            if written != self._recorded.get(key):
                self._recorded[key], changed = written, True
                self.store.put(key, written, files)
            if key in self._restored and current.get(key, (None, UNSET))[1] != self._restored[key]:
                del self._restored[key]
                self._unchecked.discard(key)
        return changed

    def link(self) -> Link:
        # Share names a private choice only while its control is there.
        return link_of(
            (key, choice, value)
            for key, choice, value in self._chosen()
            if choice.private is None or choice.kind or key in self.drawn or type(choice) is Uploads
        )

    def show_address(self) -> None:
        self._shown, self._serial = self.link(), self._serial + 1
        show_address(self._shown, self._serial, follows_typing=TEXT in self.page.choices)

    def refuse(self, key: str) -> None:
        """For a value whose range only the page knows. The browser's own may just be outdated."""
        if key in self._foreign and key in self._restored:
            self._damaged.append(key)

    def all_notices(self) -> list[str]:
        names = ", ".join(map(spelled, list(dict.fromkeys(self._damaged))[:5]))
        words = f"These were damaged or are not on offer, so the example is shown: {names}."
        return list(dict.fromkeys([*self.notices, *[words] * bool(names)]))

    def drawing(self, control: Control) -> bool:
        self.drawn[control.key or control.metadata.id] = control
        if (key := control.key) is None or self.page.choice_of(key) is None:
            return False
        if key not in self._page_defaults:
            self._defaults[key] = control.default
        if key in self._unchecked:
            self._unchecked.remove(key)
            if key in st.session_state and not control.suits(st.session_state[key]):
                st.session_state[key] = deepcopy(self._defaults[key])
            self._checking.add(key)
        return True

    def defaulting(self, key: str, default: object) -> None:
        is_new = key not in self._page_defaults or key not in st.session_state
        if is_new and (choice := self.page.choice_of(key)) and not choice.knows_default:
            self._page_defaults.add(key)
            self._defaults[key] = deepcopy(default)

    def after_fragment(self) -> None:
        self.record()
        if self.link().query != self._shown.query:
            self.show_address()

    def _carry_over(self, page: Page) -> None:
        """Streamlit hands a control on to the next page only once it has been drawn twice."""
        for key in self.drawn:
            if page.choice_of(key) and key in st.session_state:
                st.session_state[key] = st.session_state[key]

    def _open(self, query: dict[str, list[str]]) -> None:
        try:
            stored = self.store.read()
        except ValueError:
            stored = {}
            self.notices.append(_DAMAGED)
            self.store.put(TEXT.key, None)
        # What an earlier page has, or has set for this one, is newer.
        stored = {
            key: written
            for key, written in stored.items()
            if key not in st.session_state and not any(p.choice_of(key) for p in self._opened)
        }
        opening, notices = opened(self.page, self.store, stored, query)
        self.notices += notices
        self._damaged += opening.damaged
        self._restored |= deepcopy({k: v for k, v in opening.given.items() if k != UNSAVED.key})
        self._unchecked |= opening.given.keys()
        self._recorded |= {k: stored[k] for k in (*opening.given, *opening.cleared) if k in stored}
        self._foreign |= opening.foreign
        st.session_state.setdefault(links.FOREIGN, bool(opening.foreign))

    def _check_drawn(self) -> None:
        """A control puts a value that it does not offer back to its default."""
        for key in (self._checking - self._overtaken) & self._restored.keys():
            if st.session_state.get(key) != self._restored[key]:
                self._damaged.append(key)
        self._checking.clear()

    def _chosen(self) -> Iterator[tuple[str, Choice, Any]]:
        """Those that are not at their defaults, in the order of the declaration."""
        keys: dict[int, list[str]] = {}
        for key in sorted(map(str, st.session_state)):
            keys.setdefault(id(self.page.choice_of(key)), []).append(key)
        for choice in self.page.choices:
            for key in keys.get(id(choice), ()) if "*" in choice.key else [choice.key]:
                value = choice.get(key)
                if value is not UNSET and (
                    choice.knows_default or not self._is_default(key, value)
                ):
                    yield key, choice, value

    def _is_default(self, key: str, value: object) -> bool:
        if key in self._defaults:
            return bool(value == self._defaults[key])
        # It has had no control yet.
        return not value and key not in self._restored


_DAMAGED = "The link or the choices kept for this browser are damaged, so the example is shown."


def current_place() -> Place:
    if WATCHER not in st.session_state:
        watch_controls()
        st.session_state[WATCHER] = Place()
    place: Place = st.session_state[WATCHER]
    return place


def _keep_text(store: BrowserStore, text: str) -> None:
    store.put(TEXT.key, None if text == EXAMPLE else json.dumps(text, ensure_ascii=False))
