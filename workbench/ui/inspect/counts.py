"""The figures under a split text, and whether it survives the round trip."""

from collections.abc import Sequence
from os.path import commonprefix

from workbench.adapters.layers import innermost
from workbench.subword.tokenizer import Tokenizer
from workbench.tokens import Encoder, Piece
from workbench.ui.widgets import messages


def counts_markup(encoder: Encoder, text: str, pieces: Sequence[Piece]) -> str:
    decoded = encoder.decode(piece.id for piece in pieces)
    spelled_out = sum(piece.kind in ("escape", "byte") for piece in pieces)
    per_token = f"{len(text) / len(pieces):.2f}" if pieces else "–"
    verdict = "✓ Exact" if decoded == text else "✕ Differs"
    figures = [
        ("Tokens", f"{len(pieces):,}", "One for each piece"),
        ("Characters", f"{len(text):,}", "Unicode code points"),
        ("Characters per token", per_token, "More means a shorter sequence for the same text"),
    ]
    unknown = encoder.specials.unknown
    if spelled_out or unknown is None:
        core = innermost(encoder)
        unit = f"{core.scheme.fallback_kind}s" if isinstance(core, Tokenizer) else "bytes"
        figures.append((f"Spent on {unit}", f"{spelled_out:,}", "They spell out a character"))
    if unknown is not None:
        lost = sum(piece.id == unknown for piece in pieces)
        figures.append(("Unknown", f"{lost:,}", "Tokens for text that the vocabulary lacks"))
    figures.append(("Round trip", verdict, "Whether decoding the ids gives the text back"))
    items = "".join(
        f'<div title="{meaning}"><dt>{name}</dt><dd>{value}</dd></div>'
        for name, value, meaning in figures
    )
    markup = f'<dl class="wb-counts" data-testid="wb-counts">{items}</dl>'
    if decoded != text:
        at = len(commonprefix([text, decoded]))  # noqa: RUF071 (these are not paths)
        markup += messages.notice_markup(
            f"Decoding gives a different text from character {at + 1:,}: "
            f"{text[at : at + 20]!r} comes back as {decoded[at : at + 20]!r}."
        )
    return markup
