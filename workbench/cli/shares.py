"""`--share`, which `train` and `sweep` both take."""

from typing import Annotated

from typer import Option

from workbench.cli.arguments import as_typed
from workbench.errors import SettingError

ShareOption = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=SHARE",
        help="A share of the training bytes, as in hi=30%, for a group of --group or else for a "
        "corpus file. May be repeated.",
    ),
]


def shares_of(given: list[str] | None, exponent: float | None) -> dict[str, float] | None:
    from workbench.text.training.mixture import read_shares

    if given and exponent is not None:
        raise SettingError("--share and --group-exponent both weight groups.", "Give only one.")
    return read_shares(map(as_typed, given)) if given else None
