"""The options that `train` and `sweep` share."""

from typing import Annotated

from typer import Argument, Option

from workbench.cli.arguments import as_typed
from workbench.errors import SettingError
from workbench.text.sources import Source

Corpora = Annotated[
    list[str], Argument(metavar="CORPUS", help="Files, folders, patterns, or - for standard input.")
]
Steps = Annotated[
    list[str] | None,
    Option(
        metavar="NAME[:MODES[:DATASETS]]",
        help="A text step: tokenize, clean_english, char_cut, lowercase, nfc, nfd, nfkc or "
        "nfkd. May be repeated, and runs in the order given.",
    ),
]
DatasetId = Annotated[
    str | None,
    Option(metavar="NAME", parser=as_typed, help="The corpus's dataset id, for the steps."),
]
HoldOut = Annotated[
    float, Option(metavar="SHARE", help="The share of documents to leave out, such as 0.05.")
]
Seed = Annotated[int, Option(metavar="N", help="Decides which documents are held out.")]
ReservedTokens = Annotated[
    list[str] | None,
    Option(metavar="TOKEN", help="A token to reserve after <pad> and <EOS>. May be repeated."),
]
MinimumThreshold = Annotated[
    int, Option(metavar="N", help="The lowest count that the search may ask of an entry.")
]
MaximumThreshold = Annotated[
    int | None,
    Option(metavar="N", help="The highest. If left out, 1000, or more where the size needs."),
]
MaximumLength = Annotated[int, Option(metavar="N", help="Learn only entries shorter than this.")]
MaximumWords = Annotated[int, Option(metavar="N", help="The most words in an entry of phrase.")]
MaximumDigits = Annotated[
    int | None, Option(metavar="N", help="The most digits in an entry. 1 splits all numbers alike.")
]
DropRepeats = Annotated[bool, Option("--drop-repeats", help="Count each distinct document once.")]
GroupExponent = Annotated[
    float | None,
    Option(metavar="X", help="Weights the groups: 0 for equal shares, 1 for the corpus's own."),
]


def reserved_tokens(typed: list[str] | None) -> list[str]:
    from workbench.subword.tokenizer import Tokenizer

    return [*Tokenizer.RESERVED_TOKENS, *map(as_typed, typed or [])]


def groups_of(
    corpora: list[Source], column: str | None, exponent: float | None
) -> list[str] | None:
    if column is None:
        if exponent is not None:
            raise SettingError("--group-exponent weights groups. Give their column with --group.")
        return None
    from workbench.analysis.group_labels import read_groups

    return read_groups(corpora, column)
