"""How a prompt is read, and what it is charged at."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from workbench.errors import SettingError, whole_number
from workbench.options import option

READINGS = ("auto", "text", "message")
# The name under which a price is that of every other model.
ANY_MODEL = "*"


def _prices(typed: Sequence[str]) -> dict[str, float]:
    pairs = [each.rpartition("=") for each in typed]
    try:
        return {name or ANY_MODEL: float(price) for name, _, price in pairs}
    except ValueError:
        raise SettingError(
            f"A price in {', '.join(typed)!r} is not a number.", "Write it as 2.5 or gpt-4o=2.5."
        ) from None


@dataclass(frozen=True)
class PromptRequest:
    read_as: str = option(
        "auto",
        "Read as",
        "With auto, a request's JSON goes through each chat template, and any other text is "
        "counted as it stands. With message, the text is sent as a user's message.",
        choices=READINGS,
    )
    price: Mapping[str, float] | float | None = option(
        None,
        "Price",
        "The price of a million input tokens, for every model or for the one named.",
        metavar="[NAME=]X",
        parse=_prices,
    )
    volume: int = option(1, "Times sent", "How many times the prompt or the file is sent.")
    window: int | None = option(
        None, "Context window", "The context window, in tokens.", usual="each model's own"
    )

    def __post_init__(self) -> None:
        if self.read_as not in READINGS:
            raise SettingError(f"There is no reading {self.read_as!r}.", f"Give one of {READINGS}.")
        whole_number(self.volume, "The volume", minimum=1)
        if self.window is not None:
            whole_number(self.window, "The context window", minimum=1)
        for price in self.prices.values():
            if not (isinstance(price, Real) and 0 <= float(price) < math.inf):
                raise SettingError(f"A price is {price!r}.", "Give a number of 0 or more.")

    @property
    def prices(self) -> Mapping[str, float]:
        if self.price is None:
            return {}
        return self.price if isinstance(self.price, Mapping) else {ANY_MODEL: self.price}

    def cost_of_a_token(self, name: str) -> float:
        """At this volume. It is NaN for a model with no price."""
        return self.prices.get(name, self.prices.get(ANY_MODEL, math.nan)) * self.volume / 1e6
