"""The buttons that fill in the repair panel's boxes for special tokens."""

import streamlit as st

from workbench.analysis.review.checks.special_tokens import split_markers
from workbench.tokens import Encoder
from workbench.ui.review.repair.staging import key_of


def special_token_button(encoder: Encoder, action: str, key: str) -> None:
    field = key_of(encoder, "pad" if action == "pad" else "reserved")
    typed = st.session_state.get(field) or ""
    if action == "pad":
        label, value = "Give it a pad token", typed or "<|pad|>"
    else:
        tokens = dict.fromkeys([*typed.splitlines(), *split_markers(encoder)])
        label, value = "Reserve the markers", "\n".join(tokens)
    if st.button(
        label,
        key=key,
        icon=":material/add:",
        disabled=value == typed,
        on_click=lambda: st.session_state.update({field: value}),
    ):
        st.rerun()
    if value == typed:
        st.caption("Staged. Preview and save it below the findings.", width="content")
