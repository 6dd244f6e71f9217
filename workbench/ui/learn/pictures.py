"""Small parts of the lesson's pictures, as HTML. The learner's text in them is escaped."""

from collections.abc import Iterable
from html import escape

from workbench.drawing.layout import role_of
from workbench.drawing.marks import runs_of
from workbench.tokens import Encoder, Piece
from workbench.ui.learn.player import with_marks


def tile(text: str, variant: str = "text", below: object = "") -> str:
    under = f"<small>{escape(str(below))}</small>" if below != "" else ""
    shown = escape(with_marks(text))
    return f'<span class="wb-tile wb-tile-{variant}"><bdi>{shown}</bdi>{under}</span>'


def tiles(parts: Iterable[str]) -> str:
    return f'<div class="wb-tiles">{"".join(parts)}</div>'


def token_tiles(encoder: Encoder, pieces: Iterable[Piece]) -> str:
    """Each token as the vocabulary spells it, over its id."""
    unknown = encoder.specials.unknown
    return tiles(tile(piece.token, role_of(piece, unknown), piece.id) for piece in pieces)


def sentence(text: str) -> str:
    shown = "".join(" " if run.text == "␣" else run.text for run in runs_of(text))
    return f'<bdi class="wb-sentence">{escape(shown)}</bdi>'


def bar(value: int, most: int, label: str, variant: str = "blue") -> str:
    width = f"{100 * value / max(most, 1):.1f}%"
    return (
        f'<div class="wb-amount wb-amount-{variant}"><i style="width: {width}"></i>'
        f"<span>{escape(label)}</span></div>"
    )


def labelled(title: str, note: str, body: str, variant: str = "") -> str:
    """One row of a picture: what it is on the left, and the thing itself on the right."""
    return (
        f'<div class="wb-labelled {variant}"><div><b>{escape(title)}</b> '
        f"<small>{escape(note)}</small></div><div>{body}</div></div>"
    )
