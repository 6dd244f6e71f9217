"""Running the commands that a page or the manual shows, in this process."""

import io
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from workbench.cli import main


def commands_in(script):
    """The words of each line that begins with `workbench`."""
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines())
    return [words for words in lines if words[:1] == ["workbench"]]


def run(words, given=b""):
    """What the command prints. It must succeed, and may be a pipeline or write to a file."""
    if words[-2:-1] == [">"]:
        Path(words[-1]).write_text(run(words[:-2], given), encoding="utf-8")
        return ""
    if "|" in words:
        bar = words.index("|")
        return run(words[bar + 1 :], run(words[:bar], given).encode())
    printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with redirect_stdout(printed), patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(given))):
        try:
            main(words[1:])
        except SystemExit as end:
            status = end.code
    assert status == 0, shlex.join(words)
    printed.flush()
    return printed.buffer.getvalue().decode()
