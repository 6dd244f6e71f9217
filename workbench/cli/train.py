"""`workbench train`: from corpus files to a vocabulary file."""

from typing import Annotated

from typer import Argument, Option

from workbench.cli.arguments import ColumnOption, as_typed
from workbench.cli.terminal import progress_bar, say
from workbench.errors import SettingError


def train(
    corpora: Annotated[
        list[str],
        Argument(metavar="CORPUS", help="Text, CSV or TSV files, or - for standard input."),
    ],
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
        str, Option(metavar="NAME", help="subword, bpe, wordpiece, unigram, word or char.")
    ] = "subword",
    column: ColumnOption = None,
    step: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:MODES[:DATASETS]]",
            help="A text step: tokenize, clean_english, char_cut, lowercase, nfc, nfd, nfkc or "
            "nfkd. May be repeated, and runs in the order given.",
        ),
    ] = None,
    ds_id: Annotated[
        str | None,
        Option(metavar="NAME", parser=as_typed, help="The corpus's dataset id, for the steps."),
    ] = None,
    hold_out: Annotated[
        float, Option(metavar="SHARE", help="The share of documents to leave out, such as 0.05.")
    ] = 0.0,
    seed: Annotated[int, Option(metavar="N", help="Decides which documents are held out.")] = 0,
    reserved_token: Annotated[
        list[str] | None,
        Option(metavar="TOKEN", help="A token to reserve after <pad> and <EOS>. May be repeated."),
    ] = None,
    minimum_threshold: Annotated[
        int, Option(metavar="N", help="The lowest count that the search may ask of an entry.")
    ] = 1,
    maximum_threshold: Annotated[
        int | None,
        Option(metavar="N", help="The highest. If left out, 1000, or more where the size needs."),
    ] = None,
    maximum_subtoken_length: Annotated[
        int, Option(metavar="N", help="Learn only entries shorter than this.")
    ] = 200,
    quotes: Annotated[
        bool, Option(help="Whether a .subwords file has each entry in single quotes.")
    ] = True,
) -> None:
    """Train a vocabulary and save it."""
    from workbench.catalog import saving, training
    from workbench.subword.tokenizer import Tokenizer
    from workbench.text.corpus import read_corpus

    saving.check_destination(output)
    if not quotes and not output.lower().endswith(".subwords"):
        raise SettingError("--no-quotes applies only to a .subwords file. Leave it out.")
    if output.lower().endswith(".subwords") and (step or algorithm != "subword"):
        raise SettingError(
            "A .subwords file holds only a subword vocabulary with no text steps. Save it as .json."
        )
    reserved = [*Tokenizer.RESERVED_TOKENS, *map(as_typed, reserved_token or [])]
    corpus = read_corpus(*corpora, column=column)
    with progress_bar() as progress:
        encoder = training.train(
            corpus,
            size,
            algorithm,
            reserved_tokens=reserved,
            minimum_threshold=minimum_threshold,
            maximum_threshold=maximum_threshold,
            maximum_subtoken_length=maximum_subtoken_length,
            steps=map(as_typed, step or []),
            ds_id=ds_id,
            hold_out=hold_out,
            seed=seed,
            corpus_name=corpus.name,
            progress=progress,
        )
    saving.save(encoder, output, add_single_quotes=quotes)
    summary = f"Wrote {encoder.vocab_size:,} entries to {output}"
    if record := encoder.origin.corpus:
        summary += f", from {record.documents:,} document{'' if record.documents == 1 else 's'}"
        if record.held_out_documents:
            summary += f" of which {record.held_out_documents:,} were held out"
    say(f"{summary}.")
