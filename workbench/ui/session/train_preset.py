"""Settings that another page hands over to Train."""

from typing import Any

import streamlit as st

_PRESET = "train_preset"


def preset_training(**train_options: Any) -> None:
    """Have Train open filled in with these options of `train`, and the others at their defaults.

    `groups=True` turns weighting on, by the likeliest column. Other names are passed over.
    """
    st.session_state[_PRESET] = train_options


def take_preset() -> dict[str, Any] | None:
    """The options that wait, which are given only once."""
    options: dict[str, Any] | None = st.session_state.pop(_PRESET, None)
    return options
