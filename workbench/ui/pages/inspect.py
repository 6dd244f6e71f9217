"""Inspect: how does this text split, and why?"""

import shlex

import streamlit as st

from workbench.tokens import Encoder, Piece, parse_ids
from workbench.ui import state
from workbench.ui.counts import show_counts
from workbench.ui.examples import EXAMPLES
from workbench.ui.explanation import explain_span, telling_span
from workbench.ui.messages import reporting
from workbench.ui.picker import tokenizer_picker
from workbench.ui.token_view import token_view
from workbench.ui.token_view.editor import live_editor

LONGEST_IN_A_COMMAND = 500


def use_example() -> None:
    if name := st.session_state["example"]:
        state.set_text(EXAMPLES[name])
        st.session_state["example"] = None
        st.session_state.pop("chosen_span", None)


def choose_span(start: int, end: int) -> None:
    st.session_state["chosen_span"] = start, end


@st.fragment
def workspace(encoder: Encoder) -> None:
    """All that a keystroke changes. It runs alone, outside the frame's own `reporting`."""
    left, right = st.columns([5, 3], gap="large")
    with left, reporting():
        text = live_editor("Text", state.current_text(), key="editor")
        state.set_text(text)
        with st.container(horizontal=True, gap="medium"):
            show_ids = st.toggle("Show ids", key="show_ids", persist_state="session")
            recognise = st.toggle(
                "Recognise special tokens",
                value=encoder.recognises_specials,
                key=f"recognise_specials_{encoder.recognises_specials}",
                persist_state="session",
                help="A special token, such as `<EOS>` for the end of a text, is a signal to the "
                "model. With this on, typing one gives its id. With it off, it is ordinary text.",
            )
        encoder = encoder.recognising_specials(recognise)
        pieces = encoder.split(text)
        span = st.session_state.get("chosen_span")
        panel = explain_span(encoder, text, pieces, span) if span else None
        panel = panel or explain_span(encoder, text, pieces, telling_span(text, pieces))
        token_view(
            encoder,
            text,
            key="tokens",
            pieces=pieces,
            show_ids=show_ids,
            chosen=panel.span if panel else None,
            on_choose=choose_span,
        )
        show_counts(encoder, text, pieces)
        copyable(encoder, text, pieces)
        decoder(encoder)
        with right:
            st.subheader("Why it splits this way", anchor=False)
            st.caption("Click a word, or use Tab, the arrow keys and Enter.")
            if panel:
                st.html(panel.html)


def copyable(encoder: Encoder, text: str, pieces: list[Piece]) -> None:
    with st.expander("Copy the ids"):
        ids = " ".join(str(piece.id) for piece in pieces)
        st.code(ids, language=None, wrap_lines=True, height=160 if pieces[200:] else "content")
        if encoder is state.current_tokenizer() and len(text) <= LONGEST_IN_A_COMMAND:
            operands = [state.current_tokenizer_name(), text]
            if any(operand.startswith("-") for operand in operands):
                operands.insert(0, "--")
            st.caption("The same split in a terminal:")
            st.code(shlex.join(["workbench", "split", *operands]), language=None, wrap_lines=True)


def decoder(encoder: Encoder) -> None:
    pasted = st.text_input(
        "Decode ids",
        key="pasted_ids",
        persist_state="session",
        placeholder="Paste ids between spaces or commas, then press Enter",
    )
    with reporting(), st.container(key="decoded"):
        if pasted.strip():
            # st.code drops one newline from each end.
            st.code(f"\n{encoder.decode(parse_ids(pasted))}\n", language=None, wrap_lines=True)


st.title("Inspect", anchor=False)
st.caption(
    "A tokenizer cuts text into pieces, or tokens, and gives a model the number of each: its id. "
    "Type, and point at a piece to see its id and its entry in the vocabulary."
)
choices, examples = st.columns([1, 3], gap="medium")
examples.pills("Try an example", list(EXAMPLES), key="example", on_change=use_example)
with choices:
    chosen = tokenizer_picker()
if chosen:
    workspace(chosen)
