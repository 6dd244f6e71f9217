"""A model's odds for the next token, as markup. The styles are in app.css."""

import re
from collections.abc import Callable
from html import escape

import streamlit as st

from workbench.drawing.layout import CLUSTER, runs_of
from workbench.explaining.wording import readable_entry
from workbench.running.model import Likeliest
from workbench.tokenizers.endings import Ending, broken_ending, last_word
from workbench.tokens import Encoder
from workbench.ui.session import state
from workbench.ui.session.tab import current_tab

_SHOWN_CHARACTERS = 14
_BETWEEN_BYTES = re.compile(r"(?<=[89A-F][\dA-F]) (?=[89A-F][\dA-F][ >])")
_ENDINGS = {
    "ends-in-space": "The text ends in a space. A word's token usually brings its own space, so "
    "the model has seldom seen a word come next.",
    "ends-inside-token": "The text seems to end inside a token. The model has seldom seen this "
    "split, since in its training the whole token stood here.",
}


def odds_markup(encoder: Encoder, title: str, before: str, likeliest: Likeliest) -> str:
    """A table of the tokens that are likeliest to follow the text `before`."""
    rows = "".join(
        f'<tr><td style="--odds:{odds:.1%}">{_entry(encoder, id, token)}</td>'
        f"<td>{odds:.1%}</td></tr>"
        for id, token, odds in likeliest
    )
    tail = "".join(CLUSTER.findall(before[-20 * _SHOWN_CHARACTERS :])[-_SHOWN_CHARACTERS:])
    tail = tail if tail == before else f"…{tail}"
    caption = f"<caption><strong>{title}</strong> {_visible(tail)}</caption>"
    return f'<table class="wb-odds" data-testid="wb-odds">{caption}{rows}</table>'


def ending_markup(encoder: Encoder, prompt: str, after: Callable[[str], Likeliest]) -> str:
    """The odds after a prompt as typed and as repaired, side by side. Empty if it ends well.

    `after` asks the model about a text, as `wb.surprise(model, text).next.iloc[-1]` does.
    """
    if not (ending := broken_ending(encoder, prompt) or _unfinished(encoder, prompt, after)):
        return ""
    texts = {"As typed": prompt, "As repaired": ending.repaired}
    tables = "".join(
        odds_markup(encoder, title, text, after(text)) for title, text in texts.items()
    )
    return f'<div class="wb-endings">{tables}<p>{_ENDINGS[ending.code]}</p></div>'


def _unfinished(encoder: Encoder, prompt: str, after: Callable[[str], Likeliest]) -> Ending | None:
    """A vocabulary cannot tell "Par" from a whole word, but a model that expects "Paris" can."""
    word = last_word(prompt)
    if not (word and (kept := prompt.removesuffix(word).rstrip(" "))):
        return None
    expected = [encoder.entry(id).text.strip() for id, _, _ in after(kept)]
    if word not in expected and any(text.startswith(word) for text in expected):
        return Ending("ends-inside-token", kept, prompt[len(kept) :])
    return None


def odds_button(code: str, prompt: str) -> None:
    """For advice about an ending, a way to its odds on Inspect."""
    if code in _ENDINGS and st.button(
        "See a model's odds, as typed and as repaired", type="tertiary", icon=":material/bar_chart:"
    ):
        state.set_text(prompt)
        # The user has asked for the model, even if someone else's link opened this tab.
        current_tab().is_foreign = False
        st.session_state.update({state.MODEL_VIEW: True, "as_chat": False})
        st.switch_page(state.page_file("inspect"))


def _entry(encoder: Encoder, id: int, token: str) -> str:
    shown = readable_entry(encoder, id, token)
    # The spaces in <E0 A4> only part the bytes, so they must not be marked as the token's own.
    return _visible(shown if shown == token else _BETWEEN_BYTES.sub("><", shown))


def _visible(text: str) -> str:
    runs = (f"<i>{run.text}</i>" if run.is_mark else escape(run.text) for run in runs_of(text))
    return f"<bdi>{''.join(runs)}</bdi>"
