"""Compare's rows, for a program or a notebook: one text as each tokenizer splits it."""

from collections.abc import Mapping
from typing import Any

from workbench.drawing.split import Split, svg_of
from workbench.errors import SettingError
from workbench.tokenizers.loading import as_encoder
from workbench.tokens import Encoder


class Splits(dict[str, Split]):
    def to_svg(self, *, show_ids: bool = False) -> str:
        return svg_of(self, show_ids=show_ids)

    def _repr_svg_(self) -> str:
        return self.to_svg()


def compare_splits(tokenizers: Mapping[str, Any], text: str) -> Splits:
    """Split one text with each tokenizer. The result is a dict by name, which a notebook draws.

    wb.compare_splits({"mine": mine, "mistral": wb.load("mistral")}, "the café").to_svg()
    """
    return Splits(
        (name, Split(each.split(text), each.prepare(text), each.specials.unknown, each.decode))
        for name, each in named_encoders(tokenizers).items()
    )


def named_encoders(tokenizers: Mapping[str, Any]) -> dict[str, Encoder]:
    if not isinstance(tokenizers, Mapping) or not tokenizers:
        raise SettingError(
            "There are no named tokenizers.",
            'Give the tokenizers by name, as in {"mine": mine, "gpt2": gpt2}.',
        )
    return {name: as_encoder(tokenizer) for name, tokenizer in tokenizers.items()}
