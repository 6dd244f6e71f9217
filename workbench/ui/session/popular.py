"""The short list of hub models, opened when first chosen and then shared by all visitors."""

import threading
import time
from dataclasses import dataclass

import streamlit as st

from workbench.adapters.hub import POPULAR
from workbench.catalog.loading import load_named
from workbench.errors import HubError, WorkbenchError, collect_notices, notify
from workbench.tokens import Encoder
from workbench.ui.server.classroom.rules import as_host

RETRY_SECONDS = 30


@dataclass(frozen=True)
class _Failure:
    cause: str
    remedy: str
    at: float


# Both are bounded by the list itself, or by the host's.
_opened: dict[str, tuple[Encoder, list[str]]] = {}
_failed: dict[str, _Failure] = {}
# One at a time, since transformers' lazy imports are not safe between threads.
_opening = threading.Lock()


def open_popular(title: str) -> Encoder:
    """Its notices are given on every call, as each visitor needs to see them."""
    if title not in _opened:
        with st.spinner(f"Opening {title}", show_time=True), _opening:
            _load(title)
    encoder, notices = _opened[title]
    for notice in notices:
        notify(notice)
    return encoder


def _load(title: str) -> None:
    if title in _opened:
        return
    failure = _failed.get(title)
    if failure is None or time.monotonic() - failure.at >= RETRY_SECONDS:
        try:
            with collect_notices() as notices:
                _opened[title] = as_host(lambda: load_named(POPULAR.get(title, title))), notices
            return
        except WorkbenchError as error:
            failure = _failed[title] = _Failure(error.cause, error.remedy, time.monotonic())
    raise HubError(failure.cause, failure.remedy)
