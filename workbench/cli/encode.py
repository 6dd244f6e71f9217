"""`workbench encode`: a line of ids for each line of text."""

import sys
from collections.abc import Iterable, Sequence

from workbench.cli.arguments import (
    ColumnOption,
    FileArgument,
    TokenizerArgument,
    open_input,
    open_tokenizer,
)
from workbench.cli.options import NO_OPTIONS, TokenizerOptions
from workbench.errors import notify
from workbench.text.corpus import is_table, read_corpus
from workbench.text.lines import line_blocks
from workbench.text.sources import STANDARD_INPUT

# Up to this many characters, plain Python has finished before the compiled path has loaded.
_SMALL_INPUT = 250_000


def encode(
    tokenizer: TokenizerArgument,
    file: FileArgument = STANDARD_INPUT,
    column: ColumnOption = None,
    options: TokenizerOptions = NO_OPTIONS,
) -> None:
    """Write a line of ids for each line of text."""
    encoder = open_tokenizer(tokenizer, options)
    numerals = [str(token_id) for token_id in range(encoder.vocab_size)]
    characters = 0
    for texts in _documents(file, column):
        characters += sum(map(len, texts))
        small = characters < _SMALL_INPUT
        rows = map(encoder.encode, texts) if small else encoder.encode_batch(texts).tolist()
        sys.stdout.write("".join([" ".join([numerals[i] for i in row]) + "\n" for row in rows]))
        sys.stdout.flush()


def _documents(file: str, column: str | None) -> Iterable[Sequence[str]]:
    from workbench.text.blocks import blocks_of

    source = open_input(file)
    if column is not None:
        return (block.texts for block in blocks_of(read_corpus(file, column=column)))
    if is_table(source):
        notify(f"Encoding whole lines of {source.name!r}. Give --column to encode one column.")
    return line_blocks(source)
