"""The `workbench` command. Commands import what they need when they run, so `--help` is quick."""

import gc
import os
import sys
from collections.abc import Sequence

import typer

from workbench.cli import (
    adapt,
    batch,
    compare,
    diff,
    edit,
    encode,
    export,
    handout,
    launch,
    library,
    models,
    prompt,
    review,
    split,
    tokens,
    train,
)
from workbench.cli.options import with_shared_options
from workbench.cli.terminal import abandon_output, notices_shown, say, use_utf8
from workbench.cli.windows import PathExpandingGroup
from workbench.errors import WorkbenchError
from workbench.tokenizers.out_of_memory import (
    ADVICE,
    OutOfMemoryError,
    check_room_for_numpy,
    is_capped,
    is_out_of_memory,
)

REFUSED = 2
# Plain help, since the boxed kind cuts long option names short.
app = typer.Typer(
    cls=PathExpandingGroup,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback(invoke_without_command=True)(launch.launch)
for command in (
    train.train,
    train.count,
    train.sweep,
    encode.encode,
    encode.decode,
    split.split,
    tokens.tokens,
    compare.compare,
    prompt.prompt,
    review.review,
    edit.edit,
    adapt.adapt,
    diff.diff,
    export.export,
    batch.batch,
    batch.pack,
    models.models,
    handout.handout,
):
    app.command()(with_shared_options(command))
app.add_typer(library.commands, name="library")


def main(arguments: Sequence[str] | None = None) -> None:
    use_utf8()
    if arguments is None:
        # A large vocabulary is a million small objects. Collecting every 700 costs a tenth more.
        gc.set_threshold(50_000)
    try:
        check_room_for_numpy()
        status = _run(arguments)
    except BaseException as error:
        # Compiled code that is refused memory often fails without saying why.
        if not (is_out_of_memory(error) or (isinstance(error, SystemError) and is_capped())):
            raise
        ours = isinstance(error, OutOfMemoryError)
        say(f"Error: {error}" if ours else f"Error: The command ran out of memory. {ADVICE}")
        if arguments is None:
            # Shutting down needs memory too, and would complain of each thread and object.
            os._exit(REFUSED)
        status = REFUSED
    sys.exit(status)


def _run(arguments: Sequence[str] | None) -> int:
    try:
        with notices_shown():
            # On Windows, Typer would expand $, %, ~ and * in any argument, even in text to split.
            status: int | None = app(
                arguments, prog_name="workbench", standalone_mode=False, windows_expand_args=False
            )
        sys.stdout.flush()
    except WorkbenchError as error:
        if is_out_of_memory(error):
            raise
        say("Error: ", error.message)
    except typer.TyperException as error:
        say(f"Error: {error.format_message().rstrip('.')}. Add --help to see the usage.")
    except BrokenPipeError:
        abandon_output()
        return 1
    except OSError as error:
        # Files are opened behind StorageError, so a nameless failure is standard output's.
        if error.filename is not None or is_out_of_memory(error):
            raise
        abandon_output()
        say(f"Error: Cannot write the output: {error.strerror}. Send it somewhere else.")
    else:
        return status or 0
    return REFUSED
