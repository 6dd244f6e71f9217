"""The editor and everything that depends on its text: tokens, counts, ids and the explanation."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from workbench.shell_commands import shell_command
from workbench.tokenizers.load_options import TokenizerOptions
from workbench.tokens import Encoder, Piece, parse_ids
from workbench.ui.inspect.controls import Setup
from workbench.ui.inspect.inspection import EXPLAINED_IN, Inspection, found_again, word_at
from workbench.ui.server.classroom import check_typed, visitor_limits
from workbench.ui.session import state
from workbench.ui.session.shortcut import Shortcut
from workbench.ui.session.tab import Choice, current_tab
from workbench.ui.widgets.component import live_markup
from workbench.ui.widgets.controls import kept, linked, linked_as
from workbench.ui.widgets.live_editor import live_editor
from workbench.ui.widgets.messages import reporting
from workbench.ui.widgets.token_view import chosen_page, mount_view, svg_button

LONGEST_IN_A_COMMAND = 500


def choose_span(start: int, end: int) -> None:
    st.session_state["chosen_span"] = start, end
    st.session_state.pop("chosen_in", None)
    st.session_state.pop("chosen_word", None)


def with_chosen_word(inspection: Inspection, text: str) -> Inspection:
    """Move the chosen span to where its word is in this text."""
    span = kept("chosen_span", tuple[int, int] | None, name="chosen_span")
    word = kept("chosen_word", str | None, name="chosen_word")
    old = st.session_state.get("chosen_in")
    # Typing changes the address with no run, so a link's span may be that of an earlier text.
    if word and span and old is None:
        span = found_again(span, word, text)
    if span and old is None and not 0 <= span[0] <= span[1] <= len(text):
        current_tab().refuse("chosen_span")
        span = None
    span = replace(inspection, chosen_span=span, chosen_in=old).span_in(text)
    word = word_at(span, text) if span else None
    st.session_state.update(chosen_span=span, chosen_in=text, chosen_word=word)
    return replace(inspection, chosen_span=span, chosen_in=text)


@st.fragment
@visitor_limits()
def workspace(setup: Setup) -> None:
    """Everything that a keystroke changes. It runs alone, outside the frame's own `reporting`."""
    default, edited = setup.encoder.recognises_specials, state.edited_text()
    shortcut = Shortcut(edited)
    left, right = st.columns([5, 3], gap="large")
    with left, reporting() as notices:
        typed = live_editor("Text", edited, key="editor", shortcut=shortcut)
        check_typed(typed)
        view = st.container()
        # A template's special tokens must be recognised, or the count is not the model's.
        show_ids, recognise = switches(default or setup.conversation is not None)
        encoder = setup.encoder if recognise == default else setup.recognising(recognise)
        inspection = Inspection(encoder, setup.conversation, show_ids, None, None, setup.model_view)
        cut = inspection.cut(typed)
        inspection = with_chosen_word(inspection, cut.split.text)
        current_tab().keep(
            Choice("tokens-page", int, 1, "tokens-page", range(1, 10**6).__contains__)
        )
        page = chosen_page(cut.split.text, "tokens-page")
        paged = page != (0, len(cut.split.text))
        if not paged and st.session_state.pop("tokens-page", 1) != 1 and current_tab().is_opening:
            current_tab().refuse("tokens-page")
        parts, ticket = inspection.parts(cut, page), shortcut.ticket
        with view:
            if "steps" in parts:
                live_markup(parts["steps"], key="steps", ticket=ticket)
            mount_view(parts["tokens"], key="tokens", ticket=ticket, on_choose=choose_span)
            svg_button(
                # The text may have been typed over since this run.
                lambda: {"": inspection.cut(edited.text).split},
                key="tokens",
                show_ids=show_ids,
                span=page if paged else None,
            )
        live_markup(parts["counts"], key="counts", ticket=ticket)
        copying = st.expander("Copy the ids", key="copy_ids", on_change="rerun")
        if copying.open:
            with copying:
                name = setup.command_line_name if recognise == default else None
                copyable(name, setup.options, cut.given, cut.split)
        # Each of these changes with the text too, and needs a rerun to draw.
        if not (paged or copying.open or notices):
            shortcut.open(inspection.answer)
        with right, st.container(key=EXPLAINED_IN):
            if setup.model_view:
                setup.model_view.draw()
            st.subheader("Why it splits this way", anchor=False)
            st.caption("Click a word, or use Tab, the arrow keys and Enter.")
            live_markup(parts["explanation"], key="explanation", ticket=ticket)
        decoder(encoder)


def switches(default: bool) -> tuple[bool, bool]:
    with st.container(horizontal=True, gap="medium"):
        show_ids = st.toggle("Show ids", **linked("show_ids"))
        recognise = st.toggle(
            "Recognise special tokens",
            value=default,
            help="A special token, such as `<EOS>` for the end of a text, is a signal to the "
            "model. With this on, typing one gives its id. With it off, it is ordinary text.",
            **linked(f"recognise_specials_{default}"),
        )
    return show_ids, recognise


def copyable(
    name: str | None, options: TokenizerOptions, text: str, pieces: Sequence[Piece]
) -> None:
    ids = " ".join(str(piece.id) for piece in pieces)
    st.code(ids, language=None, wrap_lines=True, height=160 if pieces[200:] else "content")
    if name and len(text) <= LONGEST_IN_A_COMMAND:
        st.caption("The same split in a terminal:")
        st.code(shell_command("split", [name, text], options), language=None, wrap_lines=True)


def decoder(encoder: Encoder) -> None:
    pasted = st.text_input(
        "Decode ids",
        placeholder="Paste ids between spaces or commas, then press Enter",
        **linked_as("pasted_ids"),
    )
    with reporting(), st.container(key="decoded"):
        if pasted.strip():
            # st.code drops one newline from each end.
            st.code(f"\n{encoder.decode(parse_ids(pasted))}\n", language=None, wrap_lines=True)
