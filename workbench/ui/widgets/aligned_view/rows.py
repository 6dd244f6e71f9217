"""One tokenizer's reading of a text, with its pieces placed on the original characters."""

import unicodedata
from dataclasses import dataclass, replace
from os.path import commonprefix

from workbench.drawing.split import Decode, Split
from workbench.tokens import Encoder, Piece

_QUOTED = 16
_QUOTED_AFTER_STEPS = 80


@dataclass(frozen=True)
class Row:
    name: str
    pieces: list[Piece]
    unknown: int | None
    # Where decoding first departs from the text, in words. Empty when the round trip is exact.
    difference: str
    # What its text steps did, in words. Empty when they changed nothing.
    change: str
    # Given only if the round trip is not exact.
    decode: Decode | None = None

    def split_of(self, text: str) -> Split:
        return Split(self.pieces, text, self.unknown, self.decode)

    @property
    def unknowns(self) -> int:
        return sum(piece.id == self.unknown for piece in self.pieces)


def read_row(name: str, encoder: Encoder, text: str) -> Row:
    pieces, prepared = encoder.split(text), encoder.prepare(text)
    decoded = encoder.decode(piece.id for piece in pieces)
    change = ""
    if prepared != text:
        pieces = _on_original(pieces, prepared, text)
        change = (
            f"Text steps changed the text to {_quoted(prepared, 0, _QUOTED_AFTER_STEPS)}. "
            "Its pieces are drawn on the original characters that match best."
        )
    difference = _first_difference(text, decoded)
    decode = encoder.decode if difference else None
    return Row(name, pieces, encoder.specials.unknown, difference, change, decode)


def _first_difference(text: str, decoded: str) -> str:
    if decoded == text:
        return ""
    at = len(commonprefix([text, decoded]))  # noqa: RUF071 (these are not paths)
    return f"From character {at + 1:,}, {_quoted(text, at)} comes back as {_quoted(decoded, at)}."


def _quoted(text: str, start: int, length: int = _QUOTED) -> str:
    part = text[start : start + length] + ("…" if len(text) > start + length else "")
    # The isolate keeps right-to-left text from reordering the sentence round it.
    return f"\u2066{part!r}\u2069" if part else "nothing"


def _on_original(pieces: list[Piece], prepared: str, text: str) -> list[Piece]:
    """Carry spans back through a diff. A piece of nothing but inserted text gets an empty span."""
    from rapidfuzz.distance import Levenshtein

    starts: list[int] = []
    ends: list[int] = []
    opcodes = Levenshtein.opcodes(_plain(prepared), _plain(text), score_hint=64)
    for tag, low, high, own_low, own_high in opcodes.as_list():
        if tag == "delete":
            starts += [own_low] * (high - low)
            ends += [own_low] * (high - low)
        elif tag != "insert":
            starts += range(own_low, own_high)
            ends += range(own_low + 1, own_high + 1)

    def span(piece: Piece) -> tuple[int, int]:
        end = ends[piece.end - 1] if piece.end else 0
        return starts[piece.start] if piece.start < piece.end else end, end

    spans = map(span, pieces)
    return [replace(p, start=start, end=end) for p, (start, end) in zip(pieces, spans, strict=True)]


def _plain(text: str) -> str:
    """Without case or accents, and of the same length, so that `É` is matched with `e`."""
    plain = {ord(char): unicodedata.normalize("NFKD", char).lower()[0] for char in set(text)}
    return text.translate(plain)
