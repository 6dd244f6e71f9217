"""Sources as the command line takes them, so that every shown command reads what was read."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict

from workbench.text.options import FLAGS
from workbench.text.sources import Configured, Source, Upload, bare


def shell_command(verb: str, operands: Sequence[str], options: Sequence[str] = ()) -> str:
    """An operand that begins with a dash would pass for an option, unless it follows `--`."""
    dashed = any(operand.startswith("-") for operand in operands)
    words = [*options, "--", *operands] if dashed else [*operands, *options]
    return shlex.join(["workbench", verb, *words])


def source_words(
    sources: Sequence[Source], column: str | None = None, *, flag: str | None = None
) -> list[str]:
    """The files, each after `flag` if there is one, then the options that they share."""
    words = [f"{flag}={path}" if flag else path for path in map(shown_path, sources)]
    given = next((asdict(s.options) for s in sources if isinstance(s, Configured)), {})
    if given.get("separator") == "\t":
        given["separator"] = "tab"
    given["column"] = column
    return words + [f"{FLAGS[name]}={value}" for name, value in given.items() if value is not None]


def shown_path(source: Source) -> str:
    file = bare(source)
    return f"./{file.name}" if isinstance(file, Upload) else os.fspath(file)
