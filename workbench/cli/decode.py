"""`workbench decode`: a line of text for each line of ids."""

import sys
from typing import Annotated

from typer import Option

from workbench.cli.arguments import FileArgument, TokenizerArgument, open_input, open_tokenizer
from workbench.cli.options import NO_OPTIONS, TokenizerOptions
from workbench.cli.terminal import inert
from workbench.errors import Message, SettingError, notify
from workbench.text.reading.lines import line_blocks
from workbench.text.sources import STANDARD_INPUT


def decode(
    tokenizer: TokenizerArgument,
    file: FileArgument = STANDARD_INPUT,
    skip_specials: Annotated[
        bool, Option("--skip-specials", help="Leave out <pad>, <EOS> and other special tokens.")
    ] = False,
    options: TokenizerOptions = NO_OPTIONS,
) -> None:
    """Write a line of text for each line of ids."""
    from workbench.tokens import parse_ids

    encoder = open_tokenizer(tokenizer, options)
    source = open_input(file)
    on_terminal = sys.stdout.isatty()
    number = 0
    for lines in line_blocks(source):
        for line in lines:
            number += 1
            try:
                text = encoder.decode(parse_ids(line), skip_specials=skip_specials)
            except SettingError as error:
                cause = Message(f"Line {number:,} of {source.name!r}: ", error.cause)
                raise SettingError(cause, error.remedy) from error
            if "\n" in text:
                notify("Some texts hold line breaks, so the output has more lines than the input.")
            sys.stdout.write((inert(text, keep="\t\n") if on_terminal else text) + "\n")
        sys.stdout.flush()
