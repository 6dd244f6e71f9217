"""`workbench train`: from corpus files to a vocabulary file."""

from typing import Annotated

from typer import Option

from workbench.catalog.algorithms import ALGORITHMS, algorithm_named
from workbench.cli.arguments import ColumnOption, as_typed
from workbench.cli.reading import DETECTED, ReadingFlags
from workbench.cli.recipe import USUAL, Corpora, GroupExponent, HoldOut, RecipeFlags, groups_of
from workbench.cli.shares import ShareOption, shares_of
from workbench.cli.terminal import progress_bar, say
from workbench.errors import SettingError
from workbench.files import refuse_overwriting
from workbench.wording import counted


def train(
    corpora: Corpora,
    size: Annotated[int, Option(metavar="N", help="The number of entries to aim for.")],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Ends in .json for the native file, or .subwords for tensor2tensor's.",
        ),
    ],
    algorithm: Annotated[
        str,
        Option(metavar="NAME", help=f"One of {', '.join(ALGORITHMS)}."),
    ] = "subword",
    column: ColumnOption = None,
    hold_out: HoldOut = 0.0,
    group: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            parser=as_typed,
            help="Weight this column's groups, by an exponent of 0.3 unless another is given.",
        ),
    ] = None,
    group_exponent: GroupExponent = None,
    share: ShareOption = None,
    quotes: Annotated[
        bool, Option(help="Whether a .subwords file has each entry in single quotes.")
    ] = True,
    recipe: RecipeFlags = USUAL,
    reading: ReadingFlags = DETECTED,
) -> None:
    """Train a vocabulary and save it."""
    from workbench.catalog import saving, training
    from workbench.text.corpus import read_corpus
    from workbench.text.training.balance import DEFAULT_GROUP_EXPONENT

    saving.check_destination(output)
    refuse_overwriting(output, corpora)
    if not quotes and not output.lower().endswith(".subwords"):
        raise SettingError("--no-quotes applies only to a .subwords file.", "Leave it out.")
    if output.lower().endswith(".subwords") and (
        recipe.step
        or recipe.scheme != USUAL.scheme
        or not algorithm_named(algorithm).trainer.fits_subwords_file
    ):
        raise SettingError(
            "A .subwords file holds only subword, compact or phrase, in tensor2tensor's scheme "
            "and with no text steps.",
            "Save it as .json.",
        )
    sources = reading.sources(corpora, column, group)
    groups = groups_of(sources, group, group_exponent)
    corpus = read_corpus(*sources, column=column)
    with progress_bar() as progress:
        encoder = training.train(
            corpus,
            size,
            algorithm,
            groups=groups,
            group_exponent=DEFAULT_GROUP_EXPONENT if group_exponent is None else group_exponent,
            shares=shares_of(share, group_exponent),
            hold_out=hold_out,
            corpus_name=corpus.name,
            progress=progress,
            **recipe.keywords(),
        )
    saving.save(encoder, output, add_single_quotes=quotes)
    summary = f"Wrote {encoder.vocab_size:,} entries to {output}"
    if (record := encoder.origin.corpus) and record.documents:
        summary += f", from {counted(record.documents, 'document')}"
        if record.held_out_documents:
            summary += f" of which {record.held_out_documents:,} were held out"
    if files := len(corpus.counts_files):
        summary += f", with the words of {counted(files, 'counts file')}"
    say(f"{summary}.")
    for each in encoder.origin.mixture:
        say(
            f"{each.group}: {each.corpus_bytes:.1%} of the corpus's bytes, "
            f"{each.training_bytes:.1%} of those trained on, and {each.tokens:.1%} of the tokens."
        )
