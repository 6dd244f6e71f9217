"""The controls above the text: examples, command tokens and the chat template."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import streamlit as st

from workbench.adapters.commands import Commanded
from workbench.catalog.capabilities import Chatting, chatting
from workbench.tokens import Encoder
from workbench.ui.inspect.command_tokens import command_tokens
from workbench.ui.inspect.conversation import EditedConversation, conversation_editor
from workbench.ui.session import links, state
from workbench.ui.session.examples import EXAMPLES
from workbench.ui.widgets.provenance import summary


@dataclass(frozen=True)
class Setup:
    """What the controls above the text have settled, so that no keystroke works it out again."""

    encoder: Encoder
    recognising: Callable[[bool], Encoder]
    conversation: EditedConversation | None
    command_line_name: str | None
    flags: list[str]


def fit_projector() -> None:
    if st.session_state.get(links.LARGE_TYPE):
        st.html(Path(__file__).with_name("projector.css"))


def example_pills() -> None:
    st.pills("Try an example", list(EXAMPLES), key="example", on_change=use_example)


def use_example() -> None:
    if name := st.session_state["example"]:
        state.set_text(EXAMPLES[name])
        st.session_state["example"] = None
        st.session_state.pop("chosen_span", None)


def controls(name: str, chosen: Encoder) -> Setup:
    with st.container(horizontal=True, vertical_alignment="center"):
        about = st.container(key="about")
        chat = chat_switch(chosen)
    conversation = conversation_editor(chat) if chat else None
    with st.expander("Command tokens", type="compact"):
        encoder = command_tokens(name, chosen)
    about.text(summary(encoder))
    reachable, flags = state.command_line_name(name), command_flags(encoder, chosen)
    recognising = cache(encoder.recognising_specials)
    return Setup(encoder, recognising, conversation, reachable, flags)


def command_flags(encoder: Encoder, chosen: Encoder) -> list[str]:
    if encoder is chosen or not isinstance(encoder, Commanded):
        return []
    switches = {
        "--commands": True,
        "--block-symbols": encoder.add_block_symbols,
        "--task-mask": encoder.add_block_symbols and encoder.add_task_mask,
        "--decoder-mask": encoder.add_block_symbols and encoder.add_decoder_mask,
    }
    return [flag for flag, on in switches.items() if on]


def chat_switch(encoder: Encoder) -> Chatting | None:
    if (chat := chatting(encoder)) is None:
        return None
    wanted = st.toggle(
        "As a chat message",
        key="as_chat",
        persist_state="session",
        help="A chat model never sees your text alone. Its template wraps the text in roles and "
        "special tokens, and these cost tokens too.",
    )
    return chat if wanted else None
