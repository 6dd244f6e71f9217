"""A model's odds for the next token, as markup. The styles are in app.css."""

from collections.abc import Callable
from html import escape

from workbench.drawing.layout import runs_of
from workbench.explaining.wording import readable_entry
from workbench.running.model import Likeliest
from workbench.tokenizers.endings import broken_ending
from workbench.tokens import Encoder

_SHOWN_CHARACTERS = 14
_ENDINGS = {
    "ends-in-space": "The text ends in a space. A word's token usually brings its own space, so "
    "the model has seldom seen a word come next.",
    "ends-inside-token": "The text seems to end inside a token. The model has seldom seen this "
    "split, since in its training the whole token stood here.",
}


def odds_markup(encoder: Encoder, title: str, before: str, likeliest: Likeliest) -> str:
    """A table of the tokens that are likeliest to follow the text `before`."""
    rows = "".join(
        f'<tr><td style="--odds:{odds:.1%}">{_visible(readable_entry(encoder, id, token))}</td>'
        f"<td>{odds:.1%}</td></tr>"
        for id, token, odds in likeliest
    )
    tail = "…" + before[-_SHOWN_CHARACTERS:] if before[_SHOWN_CHARACTERS:] else before
    caption = f"<caption><strong>{title}</strong> {_visible(tail)}</caption>"
    return f'<table class="wb-odds" data-testid="wb-odds">{caption}{rows}</table>'


def ending_markup(encoder: Encoder, prompt: str, after: Callable[[str], Likeliest]) -> str:
    """The odds after a prompt as typed and as repaired, side by side. Empty if it ends well.

    `after` asks the model about a text, as `wb.surprise(model, text).next.iloc[-1]` does.
    """
    if not (ending := broken_ending(encoder, prompt)):
        return ""
    texts = {"As typed": prompt, "As repaired": ending.repaired}
    tables = "".join(
        odds_markup(encoder, title, text, after(text)) for title, text in texts.items()
    )
    return f'<div class="wb-endings">{tables}<p>{_ENDINGS[ending.code]}</p></div>'


def _visible(text: str) -> str:
    runs = (f"<i>{run.text}</i>" if run.is_mark else escape(run.text) for run in runs_of(text))
    return f"<bdi>{''.join(runs)}</bdi>"
