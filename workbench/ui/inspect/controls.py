"""The controls around the text: examples, the conversation editor and GLM's commands."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import streamlit as st

from workbench.options import options_of
from workbench.report import Section, Table
from workbench.text.chat_template import Messages, content_spans
from workbench.tokenizers.capabilities import Chatting, chatting
from workbench.tokenizers.commands import Commanded
from workbench.tokenizers.load_options import NO_OPTIONS, TokenizerOptions
from workbench.tokenizers.loading import commanded
from workbench.tokenizers.samples import OPENING_SAMPLE
from workbench.tokens import Encoder
from workbench.ui.inspect.model_view import ModelView
from workbench.ui.server.classroom import check_typed
from workbench.ui.session import links, state
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import kept, linked
from workbench.ui.widgets.provenance import summary
from workbench.ui.widgets.report import show_blocks

ROLES = ("system", "user", "assistant")
MOST_TURNS = 20


@dataclass(frozen=True)
class EditedTurn:
    role: str
    # None for the turn that holds the text in the main box.
    content: str | None
    key: str = field(default_factory=lambda: token_hex(4))


_OPENING = [EditedTurn("user", None, "first")]


def _is_conversation(turns: list[EditedTurn]) -> bool:
    keys = {turn.key for turn in turns if turn.role in ROLES}
    return 0 < len(keys) == len(turns) <= MOST_TURNS


@dataclass(frozen=True)
class EditedConversation:
    chat: Chatting
    turns: tuple[EditedTurn, ...]
    generation_prompt: bool

    def rendered(self, typed: str) -> str:
        messages = self._messages(typed)
        check_typed("".join(message["content"] for message in messages))
        return self._render(messages)

    def contents(self, typed: str, rendered: str) -> list[tuple[int, int]]:
        return content_spans(self._render, self._messages(typed), rendered)

    def _messages(self, typed: str) -> Messages:
        return [
            {"role": turn.role, "content": typed if turn.content is None else turn.content}
            for turn in self.turns
        ]

    def _render(self, messages: Messages) -> str:
        # As a plain string, so that the page's switch decides whether its markers are recognised.
        return str(self.chat.render_chat(messages, add_generation_prompt=self.generation_prompt))


def conversation_editor(chat: Chatting) -> EditedConversation:
    turns: list[EditedTurn] = kept(
        "chat_turns", list[EditedTurn], _OPENING, name="chat_turns", allows=_is_conversation
    )
    with st.container(border=True, gap="xsmall"):
        for at, turn in enumerate(turns):
            _turn_row(turns, at, turn)
        with st.container(horizontal=True, vertical_alignment="center"):
            full, last = len(turns) >= MOST_TURNS, turns[-1].role
            st.button(
                "Add a turn",
                key="add_turn",
                on_click=turns.append,
                args=(EditedTurn("assistant" if last == "user" else "user", ""),),
                disabled=full,
            )
            st.button(
                "Add a system message",
                key="add_system",
                on_click=turns.insert,
                args=(0, EditedTurn("system", "")),
                disabled=full or turns[0].role == "system",
            )
            prompt = st.toggle(
                "Generation prompt",
                value=True,
                help="End with the start of the assistant's turn, which asks the model for a "
                "reply. Leave it off for training text.",
                **linked("generation_prompt"),
            )
    return EditedConversation(chat, tuple(turns), prompt)


def _turn_row(turns: list[EditedTurn], at: int, turn: EditedTurn) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        role = st.selectbox(
            f"Role of turn {at + 1}",
            ROLES,
            ROLES.index(turn.role),
            key=f"role_{turn.key}",
            label_visibility="collapsed",
            width=130,
        )
        content = None
        if turn.content is None:
            st.caption("The text in the box below")
        else:
            content = st.text_area(
                f"Text of turn {at + 1}",
                turn.content,
                key=f"content_{turn.key}",
                label_visibility="collapsed",
                placeholder="Type, then click outside",
                height="content",
            )
            st.button("Remove", key=f"remove_{turn.key}", on_click=_remove, args=(turns, turn.key))
    turns[at] = replace(turn, role=role, content=content)


def _remove(turns: list[EditedTurn], key: str) -> None:
    turns[:] = [turn for turn in turns if turn.key != key]


EXAMPLE = "[CLS]The capital of France is  [MASK].<|startofpiece|> Paris<|endofpiece|>"
_SWITCHES = ("block_symbols", "task_mask", "decoder_mask")


@dataclass(frozen=True)
class Setup:
    """What the controls have set, so that it is not computed again on each keystroke."""

    encoder: Encoder
    recognising: Callable[[bool], Encoder]
    conversation: EditedConversation | None
    command_line_name: str | None
    options: TokenizerOptions
    model_view: ModelView | None = None


def fit_projector() -> None:
    if st.session_state.get(links.LARGE_TYPE):
        st.html(Path(__file__).with_name("projector.css"))


def controls(name: str, chosen: Encoder, view: ModelView | None, row: Any, below: Any) -> Setup:
    """Rare settings go in `below`, which the page puts under the text."""
    with row:
        about = st.container(key="about")
        if name in state.opening_models() and not view:
            st.button(
                "See ours, with its escapes",
                type="tertiary",
                icon=":material/swap_horiz:",
                on_click=state.choose_tokenizer,
                args=(OPENING_SAMPLE,),
            )
        chat = chat_switch(chosen)
    # With a place kept for it, the text box does not move, which would lose keys being typed.
    with st.container():
        conversation = conversation_editor(chat) if chat else None
    if view:
        about.text(summary(chosen))
        return Setup(
            chosen, cache(chosen.recognising_specials), conversation, None, NO_OPTIONS, view
        )
    with below.expander("GLM command tokens", type="compact"):
        encoder, options = command_tokens(name, chosen)
    about.text(summary(encoder))
    recognising = cache(encoder.recognising_specials)
    return Setup(encoder, recognising, conversation, state.command_line_name(name), options)


def chat_switch(encoder: Encoder) -> Chatting | None:
    if (chat := chatting(encoder)) is None:
        return None
    wanted = st.toggle(
        "As a chat message",
        help="A chat model never sees your text alone. Its template wraps the text in roles and "
        "special tokens, and these cost tokens too.",
        **linked("as_chat"),
    )
    return chat if wanted else None


def command_tokens(name: str, encoder: Encoder) -> tuple[Encoder, TokenizerOptions]:
    """Draw the panel. Return the tokenizer with the chosen commands, and the options for that."""
    own = encoder if isinstance(encoder, Commanded) else None
    # A tokenizer that was saved with commands starts with those.
    key = f"commands_{own.fingerprint[:16] if own else ''}"
    first = {s: getattr(own, f"add_{s}") if own else s == "block_symbols" for s in _SWITCHES}
    st.caption(
        "GLM's command tokens tell a model what to do, such as fill in a `[MASK]`. "
        "They take new ids after the vocabulary's own, unless it has them already."
    )
    with st.container(horizontal=True, gap="medium"):
        wanted = own is not None or st.toggle("Add commands", **linked(key))
        chosen: dict[str, Any] = {}
        for switch in _SWITCHES:
            option = options_of(TokenizerOptions)[switch]
            chosen[switch] = st.checkbox(
                option.label,
                first[switch],
                help=option.help,
                disabled=not (wanted and chosen.get("block_symbols", True)),
                **linked(f"{key}_add_{switch}"),
            )
    if not wanted:
        return encoder, NO_OPTIONS
    unchanged, options = own is not None and chosen == first, NO_OPTIONS
    if not unchanged:
        # The masks count only with the block symbols.
        options = TokenizerOptions(commands=True, **chosen if chosen["block_symbols"] else {})
    encoder = commanded(encoder, options)
    assert isinstance(encoder, Commanded)
    show_blocks(id_table(encoder))
    with st.container(horizontal=True):
        st.button("Try a text with commands", on_click=state.set_text, args=(EXAMPLE,))
        keep = st.button("Keep in the library", disabled=unchanged)
    if keep:
        with messages.reporting():
            kept = state.keep(f"{name} with commands", encoder)
            messages.success(f"Saved as “{kept}”. You can now choose it on every page.")
    return encoder, options


def id_table(encoder: Commanded) -> Section:
    rows = [
        (
            command.name,
            command.token,
            str(command.id),
            ("New" if command.id >= encoder.base.vocab_size else "Reused")
            + ("; strips white space before it" if command.lstrip else ""),
        )
        for command in encoder.commands.values()
    ]
    return Section("", [Table(("Command", "Token", "Id", "Note"), rows, left=4)], key="commands")
