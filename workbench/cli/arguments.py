"""Arguments that several commands take."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.terminal import say
from workbench.errors import SettingError
from workbench.text.sources import STANDARD_INPUT, Input

if TYPE_CHECKING:
    from workbench.tokens import Encoder


def as_typed(argument: str) -> str:
    """An argument as UTF-8 text, even where the locale made Python read it as ASCII."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise SettingError(f"The argument {argument!r:.60} is not UTF-8. Retype it.") from None


TokenizerArgument = Annotated[
    str, typer.Argument(metavar="TOKENIZER", help="A vocabulary file, or a name in the library.")
]
FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="Standard input if left out.", show_default=False)
]
ColumnOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", parser=as_typed, help="The column of a table that has the text."),
]


def open_tokenizer(path_or_name: str) -> Encoder:
    from workbench.catalog.loading import load
    from workbench.library import Library

    if os.path.exists(path_or_name) and not os.path.isdir(path_or_name):  # noqa: PTH110, PTH112
        return load(path_or_name)
    from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary

    library = Library()
    if path_or_name in library:
        return library.open(path_or_name)
    if path_or_name in SAMPLE_VOCABULARIES:
        return sample_vocabulary(path_or_name)
    names = [*library.names(), *SAMPLE_VOCABULARIES]
    raise SettingError(
        f"{path_or_name!r} is neither a file nor a name in the library. Give a vocabulary's path, "
        f"or a name such as {', '.join(map(repr, names[:8]))}."
    )


def open_input(file: str) -> Input:
    if file == STANDARD_INPUT and sys.stdin.isatty():
        say("Reading what you type. End with Ctrl-D, or Ctrl-Z and Enter on Windows.")
    return Input(file)
