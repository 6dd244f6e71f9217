"""What `split` returns: a list of pieces that can draw itself."""

from collections.abc import Callable, Iterable
from typing import Any

from workbench.tokens import Piece

Decode = Callable[[list[int]], str]


class Split(list[Piece]):
    def __init__(
        self,
        pieces: Iterable[Piece] = (),
        text: str = "",
        unknown: int | None = None,
        decode: Decode | None = None,
    ):
        """`text` is what the spans refer to, and `unknown` is the id of the unknown token.

        With the tokenizer's `decode`, a drawing marks what is dropped.
        """
        super().__init__(pieces)
        self.text, self.unknown, self.decode = text, unknown, decode

    def __getstate__(self) -> dict[str, Any]:
        # A pickle should not hold the whole tokenizer.
        return vars(self) | {"decode": None}

    def to_svg(self, *, show_ids: bool = True) -> str:
        from workbench.drawing.svg import svg_of

        return svg_of({"": self}, show_ids=show_ids)

    def _repr_svg_(self) -> str:
        return self.to_svg()
