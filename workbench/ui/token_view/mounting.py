"""Mounting the browser side of a component, whose script and styles are files in this folder."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st


def mount(name: str, data: Mapping[str, Any], *, key: str, **callbacks: Callable[[], None]) -> None:
    # Registered on each run, because a registration lasts only as long as one Streamlit runtime.
    component: Callable[..., object] = st.components.v2.component(
        f"wb_{name}", js=_source(f"{name}.js"), css=_source(f"{name}.css"), isolate_styles=False
    )
    # Given anything but bytes, Streamlit imports pandas to look for data frames in it.
    component(key=key, data=json.dumps(data, separators=(",", ":")).encode(), **callbacks)


@cache
def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
