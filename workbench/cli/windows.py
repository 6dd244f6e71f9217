"""What a Unix shell does to paths, for Windows, whose shells leave it to the program.

Typer would do it to every argument, text included. Corpora need no help with their patterns.
"""

import glob
import os
from typing import Any

from typer.core import TyperGroup

_PATH_METAVARS = {"CORPUS", "DIR", "FILE", "FILE.html", "FOLDER", "NEW", "OLD", "PATH", "TOKENIZER"}
IS_WINDOWS = os.name == "nt"


class PathExpandingGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if IS_WINDOWS:
            _expand_paths_of(self)


def _expand_paths_of(command: Any) -> None:
    for parameter in command.params:
        if parameter.metavar in _PATH_METAVARS:
            parameter.callback = _expanded
    for subcommand in getattr(command, "commands", {}).values():
        _expand_paths_of(subcommand)


def _expanded(_context: object, parameter: Any, given: Any) -> Any:
    if not given:
        return given
    # Path would tidy "./name" into a hub name.
    if isinstance(given, str):
        return os.path.expanduser(given)  # noqa: PTH111
    paths = [os.path.expanduser(path) for path in given]  # noqa: PTH111
    if parameter.metavar == "TOKENIZER":
        return [match for path in paths for match in sorted(glob.glob(path)) or [path]]  # noqa: PTH207
    return paths
