"""`workbench split`: a text's entries, with the id under each."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from workbench.cli.arguments import TokenizerArgument, as_typed, open_tokenizer
from workbench.cli.terminal import inert

if TYPE_CHECKING:
    from rich.text import Text

    from workbench.tokens import Piece

_TEXT_STYLES = ("color(16) on color(153)", "color(16) on color(194)")
_ESCAPE_STYLE = "underline color(16) on color(222)"


def split(
    tokenizer: TokenizerArgument,
    text: Annotated[str, Argument(metavar="TEXT", help="The text, in quotes.")],
) -> None:
    """Show how a text is split, with each piece's id."""
    from rich.console import Console

    encoder = open_tokenizer(tokenizer)
    text = as_typed(text)
    pieces = encoder.split(text)
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    for entries, ids in _rows(pieces, console.width):
        console.print(entries, ids, "", sep="\n")
    escapes = sum(piece.kind == "escape" for piece in pieces)
    exact = encoder.decode([piece.id for piece in pieces]) == text
    console.print(
        f"Characters: {len(text):,}. Pieces: {len(pieces):,}, with {escapes:,} in escapes. "
        f"Round trip: {'exact' if exact else 'not exact'}."
    )


def _rows(pieces: "list[Piece]", width: int) -> "Iterator[tuple[Text, Text]]":
    """Pairs of lines that fit the width. Bars part the pieces where there is no colour."""
    from rich.cells import cell_len
    from rich.text import Text

    entries, ids = Text(), Text(style="dim")
    for index, piece in enumerate(pieces):
        shown = inert(piece.token).replace(" ", "␣")
        cells = max(cell_len(shown), len(str(piece.id)))
        if ids and len(ids) + cells + 1 > width:
            yield entries, ids
            entries, ids = Text(), Text(style="dim")
        style = _TEXT_STYLES[index % 2] if piece.kind == "text" else _ESCAPE_STYLE
        entries.append(shown, style).append(" " * (cells - cell_len(shown)) + "│", "dim")
        ids.append(f"{piece.id:<{cells}}│")
    if ids:
        yield entries, ids
