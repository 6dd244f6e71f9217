"""Buttons that hand a vocabulary over as a file."""

import streamlit as st

from workbench.adapters.layers import Stepped, innermost, layers_of
from workbench.catalog import native
from workbench.library import file_stem
from workbench.subword.tokenizer import Tokenizer
from workbench.tokens import Encoder
from workbench.ui import messages


def downloads(encoder: Encoder, name: str, *, key: str) -> None:
    stem = file_stem(name)
    row = st.container(horizontal=True, vertical_alignment="center")
    row.download_button(
        "Download .json",
        lambda: native.dumps(encoder),
        f"{stem}.json",
        "application/json",
        help="The workbench's own file. It holds the whole tokenizer and its history.",
        icon=":material/download:",
        on_click="ignore",
        key=f"{key}_native",
    )
    base = innermost(encoder)
    if not isinstance(base, Tokenizer):
        return
    button = row.container(width="content")
    quoted = row.checkbox(
        "Quote entries",
        value=True,
        help="Quotes protect the white space in the entries of a .subwords file.",
        key=f"{key}_quoted",
    )
    with messages.reporting():
        button.download_button(
            "Download .subwords",
            base.to_bytes(quoted),
            f"{stem}.subwords",
            "application/octet-stream",
            help="One entry a line. tensor2tensor and trax read it with the same ids.",
            icon=":material/download:",
            on_click="ignore",
            key=f"{key}_subwords",
        )
    if layers := layers_of(encoder):
        parts = {"text steps" if isinstance(one, Stepped) else "command tokens" for one in layers}
        messages.notice(
            f"A .subwords file leaves out the {' and the '.join(sorted(parts))}, so it may give "
            "other ids. The .json file holds everything."
        )
