"""The `workbench` command. Commands import what they need when they run, so `--help` is quick."""

import sys
from collections.abc import Sequence

import typer

from workbench.cli import (
    batch,
    compare,
    count,
    decode,
    diff,
    edit,
    encode,
    export,
    launch,
    library,
    review,
    split,
    sweep,
    train,
)
from workbench.cli.options import with_shared_options
from workbench.cli.terminal import abandon_output, notices_shown, say, use_utf8
from workbench.errors import WorkbenchError

# Plain help, since the boxed kind cuts long option names short.
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(launch.launch)
for command in (
    train.train,
    count.count,
    sweep.sweep,
    encode.encode,
    decode.decode,
    split.split,
    compare.compare,
    review.review,
    edit.edit,
    diff.diff,
    export.export,
    batch.batch,
):
    app.command()(with_shared_options(command))
app.add_typer(library.commands, name="library")


def main(arguments: Sequence[str] | None = None) -> None:
    use_utf8()
    sys.exit(_run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    try:
        with notices_shown():
            # On Windows, Typer would expand $, %, ~ and * in any argument, even in text to split.
            status: int | None = app(
                arguments, prog_name="workbench", standalone_mode=False, windows_expand_args=False
            )
        sys.stdout.flush()
    except WorkbenchError as error:
        say(f"Error: {error}")
    except typer.TyperException as error:
        say(f"Error: {error.format_message().rstrip('.')}. Add --help to see the usage.")
    except BrokenPipeError:
        abandon_output()
        return 1
    except OSError as error:
        # Files are opened behind StorageError, so a nameless failure is standard output's.
        if error.filename is not None:
            raise
        abandon_output()
        say(f"Error: Cannot write the output: {error.strerror}. Send it somewhere else.")
    else:
        return status or 0
    return 2
