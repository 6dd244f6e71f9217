"""Inspect's panel for command tokens: three switches, the ids that they give, and keeping them."""

from html import escape

import streamlit as st

from workbench.adapters.commands import Commanded, with_commands
from workbench.tokens import Encoder
from workbench.ui.session import state
from workbench.ui.widgets import messages

EXAMPLE = "[CLS]The capital of France is  [MASK].<|startofpiece|> Paris<|endofpiece|>"
_SWITCHES = {
    "add_block_symbols": (
        "Block symbols",
        "The start and end of a piece to fill in, with `[CLS]`, `[MASK]`, `[SEP]` and `[UNK]`.",
    ),
    "add_task_mask": (
        "Task masks",
        "`[gMASK]` asks for a long text and `[sMASK]` for a sentence. They need block symbols.",
    ),
    "add_decoder_mask": ("Decoder mask", "`[dBLOCK]`. It needs block symbols."),
}


def command_tokens(name: str, encoder: Encoder) -> Encoder:
    """Draw the panel, and return the encoder with the commands that are switched on."""
    own = encoder if isinstance(encoder, Commanded) else None
    # One that was kept with its commands starts from its own switches.
    key = f"commands_{own.fingerprint[:16] if own else ''}"
    st.caption(
        "Command tokens, from the GLM models, tell a model what to do, such as fill in a `[MASK]`. "
        "They take new ids after the vocabulary's own, unless it has them already."
    )
    with st.container(horizontal=True, gap="medium"):
        wanted = own is not None or st.toggle("Add commands", key=key, persist_state="session")
        switches: list[bool] = []
        for index, (switch, (label, meaning)) in enumerate(_SWITCHES.items()):
            switches.append(
                st.checkbox(
                    label,
                    getattr(own, switch) if own else index == 0,
                    key=f"{key}_{switch}",
                    help=meaning,
                    disabled=not wanted or (index > 0 and not switches[0]),
                    persist_state="session",
                )
            )
    if not wanted:
        return encoder
    unchanged = own is not None and switches == [getattr(own, switch) for switch in _SWITCHES]
    commanded = own if own and unchanged else with_commands(encoder, *switches)
    st.html(id_table(commanded))
    with st.container(horizontal=True):
        st.button("Try a text with commands", on_click=state.set_text, args=(EXAMPLE,))
        keep = st.button("Keep in the library", disabled=unchanged)
    if keep:
        with messages.reporting():
            kept = state.keep(f"{name} with commands", commanded)
            messages.success(f"Saved as “{kept}”. Every page now offers it.")
    return commanded


def id_table(encoder: Commanded) -> str:
    """In HTML, since a data frame would make the first page import pandas."""
    rows = "".join(
        f"<tr><td>{command.name}</td><td><code>{escape(command.token)}</code></td>"
        f"<td>{command.id}</td><td>{'New' if command.id >= encoder.base.vocab_size else 'Reused'}"
        f"{'; swallows white space before it' if command.lstrip else ''}</td></tr>"
        for command in encoder.commands.values()
    )
    return (
        '<table class="wb-table" data-testid="wb-commands"><thead><tr><th>Command</th>'
        f"<th>Token</th><th>Id</th><th>Note</th></tr></thead><tbody>{rows}</tbody></table>"
    )
