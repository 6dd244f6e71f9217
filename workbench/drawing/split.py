"""What `split` returns: a list of pieces that can draw itself."""

from collections.abc import Iterable

from workbench.tokens import Piece


class Split(list[Piece]):
    def __init__(self, pieces: Iterable[Piece] = (), text: str = "", unknown: int | None = None):
        """`text` is what the spans refer to, and `unknown` is the id of the unknown token."""
        super().__init__(pieces)
        self.text, self.unknown = text, unknown

    def to_svg(self, *, show_ids: bool = True) -> str:
        from workbench.drawing.svg import svg_of

        return svg_of({"": self}, show_ids=show_ids)

    def _repr_svg_(self) -> str:
        return self.to_svg()
