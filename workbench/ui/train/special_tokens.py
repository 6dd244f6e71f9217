"""The Train page's special tokens, and its chat template."""

from typing import Any

import streamlit as st

from workbench.subword.tokenizer import Tokenizer
from workbench.ui.widgets import messages
from workbench.ui.widgets.uploading.box import box_key, take_uploads, upload_box

_ROLES = {"pad_token": "Pad token", "begin_token": "Begin token", "end_token": "End token"}
_AROUND = {
    None: "The algorithm's usual",
    "end": "The end token",
    "begin": "The begin token",
    "both": "Both",
    "none": "None",
}
_TEMPLATES = ("None", "ChatML", "My own")
_FILE, _TURN = "train_chat_file", "train_chat_turn"
CONTROLS = {
    "add_around": "“Added round a text”",
    "special_tokens": "“More reserved tokens”",
    "spare_ids": "“Spare ids”",
}


def special_token_settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    with st.expander("Special tokens and chat"):
        for column, (role, label) in zip(st.columns(3), _ROLES.items(), strict=True):
            typed = column.text_input(
                label, placeholder="Usual", key=f"train_{role}", persist_state="session"
            )
            settings[role] = typed.strip() or None
        left, right = st.columns(2)
        around = left.selectbox(
            "Added round a text",
            list(_AROUND.values()),
            help="What batches and exports put before and after each text.",
            key="train_add_around",
            persist_state="session",
        )
        settings["add_around"] = next(key for key, label in _AROUND.items() if label == around)
        settings["spare_ids"] = right.number_input(
            "Spare ids",
            min_value=0,
            help="Placeholders that can be given a meaning later, without resizing the model.",
            key="train_spare_ids",
            persist_state="session",
        )
        settings["chat_template"] = _chat_template()
        given = {name: value for name, value in settings.items() if value}
        return given | {"reserved_tokens": _reserved_tokens()}


def fill_in_special_tokens(options: dict[str, Any]) -> None:
    reserved = options.get("reserved_tokens", ())[len(Tokenizer.RESERVED_TOKENS) :]
    template = options.get("chat_template")
    own = template not in (None, "chatml")
    st.session_state.update(
        {f"train_{role}": options.get(role) or "" for role in _ROLES},
        train_add_around=_AROUND[options.get("add_around")],
        train_spare_ids=options.get("spare_ids", 0),
        train_chat=_TEMPLATES[bool(template) + own],
        train_chat_text=template if own else "",
        train_reserved="\n".join([*reserved, *options.get("special_tokens", ())]),
    )


def _chat_template() -> str | None:
    choice = st.radio(
        "Chat template",
        _TEMPLATES,
        horizontal=True,
        help="How a conversation is laid out as text. Its markers become special tokens.",
        key="train_chat",
        persist_state="session",
    )
    if choice != "My own":
        return "chatml" if choice == "ChatML" else None
    turn = st.session_state.get(_TURN, 0)
    upload_box("A template's file", key=_FILE, turn=turn, on_change=_take_file, args=(turn,))
    text = st.text_area("Its Jinja text", key="train_chat_text", persist_state="session")
    # Any other string would be taken for a path on the server.
    if "{{" not in text and "{%" not in text:
        messages.notice("No template is used yet. Upload one, or paste one that has {{ … }} in it.")
        return None
    return text


def _take_file(turn: int) -> None:
    st.session_state[_TURN] = turn + 1
    for file in take_uploads(box_key(_FILE, turn)):
        try:
            st.session_state["train_chat_text"] = file.content.decode("utf-8-sig")
        except UnicodeDecodeError:
            messages.error("That file is not UTF-8 text. Save it as UTF-8, or paste its text.")


def _reserved_tokens() -> list[str]:
    extra = st.text_area(
        "More reserved tokens, one a line",
        height=80,
        help="They take the first ids after the algorithm's own, such as `<pad>` and `<EOS>`.",
        key="train_reserved",
        persist_state="session",
    )
    typed = [token for line in extra.split("\n") if (token := line.strip())]
    required = Tokenizer.RESERVED_TOKENS
    return required + [token for token in typed if token not in required]
