"""The options of fitting a model's new rows."""

import math
from dataclasses import dataclass

from workbench.errors import Message, SettingError
from workbench.options import named, option


@dataclass(frozen=True)
class FitRequest:
    fit: bool = option(
        True,
        "Fit the new rows",
        "Fit the new tokens' rows on the corpus. Turn it off if you go on to train the model.",
    )
    minutes: float = option(
        5.0, "Minutes", "About how long to fit for. Measuring the result comes on top of this."
    )

    def __post_init__(self) -> None:
        if not (isinstance(self.minutes, int | float) and 0 < self.minutes < math.inf):
            cause = Message(named(FitRequest, "minutes", self.minutes), " is not a length of time.")
            raise SettingError(cause, "Give a number above 0.")


USUAL_FIT = FitRequest()
