"""Options that are declared once, and added to each command as it is registered."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Option

_GROUPS = ("recipe", "evidence", "reading", "options")
LibraryOption = Annotated[
    str | None, Option(metavar="DIR", help="The folder of saved vocabularies.")
]


@dataclass(frozen=True)
class TokenizerOptions:
    """A command takes all of these by declaring `options: TokenizerOptions = NO_OPTIONS`."""

    lowercase: Annotated[
        bool | None, Option(help="Whether a bare vocab.txt lower-cases text.", show_default=False)
    ] = None
    merges: Annotated[
        str | None, Option(metavar="FILE", help="A vocab.json's merges, if not beside it.")
    ] = None
    pattern: Annotated[
        str | None,
        Option(metavar="NAME|REGEX", help="How a rank file cuts words, such as cl100k_base."),
    ] = None
    unit: Annotated[
        str | None, Option(metavar="word|char", help="What a file of tokens and ids looks up.")
    ] = None
    vocabulary_encoding: Annotated[
        str | None, Option(metavar="NAME", help="A vocabulary file's encoding, if not Unicode.")
    ] = None
    commands: Annotated[
        bool, Option("--commands", help="Use the command tokens that need no switch.")
    ] = False
    block_symbols: Annotated[
        bool, Option("--block-symbols", help="Add [MASK] and the other block commands.")
    ] = False
    task_mask: Annotated[
        bool, Option("--task-mask", help="With --block-symbols, add [gMASK] and [sMASK].")
    ] = False
    decoder_mask: Annotated[
        bool, Option("--decoder-mask", help="With --block-symbols, add [dBLOCK].")
    ] = False
    subfolder: Annotated[
        str | None, Option(metavar="DIR", help="Where a hub model or a folder keeps its tokenizer.")
    ] = None


NO_OPTIONS = TokenizerOptions()


def use_library(folder: str | None) -> None:
    if folder is not None:
        os.environ["WORKBENCH_LIBRARY"] = folder


def with_shared_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command with `--library`, and a flag for each field of its groups of options."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    groups = {name: own.pop(name).annotation for name in _GROUPS if name in own}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        *own.values(),
        *(field.replace(kind=keyword) for group in fields.values() for field in group.values()),
        inspect.Parameter("library", keyword, default=None, annotation=LibraryOption),
    ]

    @wraps(command)
    def run(**given: Any) -> Any:
        use_library(given.pop("library"))
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields[name]})
        return command(**given)

    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
