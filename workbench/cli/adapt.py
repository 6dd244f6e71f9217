"""`workbench adapt`: a model folder whose embeddings follow an edited tokenizer."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from workbench.cli.arguments import TokenizerArgument, open_tokenizer
from workbench.cli.reading import optional_corpus
from workbench.cli.reports import TEXT_ONLY, ReportFlags
from workbench.cli.terminal import progress_bar, say
from workbench.errors import SettingError
from workbench.limits import shown_bytes
from workbench.running.request import USUAL_FIT, FitRequest
from workbench.text.options import AUTOMATIC, ReadOptions
from workbench.tokenizers.load_options import NO_OPTIONS, TokenizerOptions


def adapt(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A folder, or a Hugging Face NAME or NAME@REVISION.")
    ],
    tokenizer: TokenizerArgument,
    output: Annotated[
        str, Option("--output", "-o", metavar="FOLDER", help="A new or empty folder to write.")
    ],
    corpus: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Text to fit the new rows on and to measure. May be repeated."),
    ] = None,
    own_corpus: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Text in the model's own language, to protect. Default: English samples.",
        ),
    ] = None,
    fitting: FitRequest = USUAL_FIT,
    shown: ReportFlags = TEXT_ONLY,
    reading: ReadOptions = AUTOMATIC,
    options: TokenizerOptions = NO_OPTIONS,
) -> None:
    """Write a copy of a model that uses an edited tokenizer, and fit it on a corpus."""
    from workbench.exports.model_folder.adapting import adapt_model
    from workbench.weights.source import download_size

    shown.check([model, tokenizer, output, *(corpus or ()), *(own_corpus or ())])
    if not corpus and (own_corpus or fitting.minutes != USUAL_FIT.minutes):
        raise SettingError("There is no corpus to fit the model on.", "Give --corpus too.")
    texts, own = optional_corpus(corpus, reading), optional_corpus(own_corpus, AUTOMATIC)
    encoder = open_tokenizer(tokenizer, options)
    size = download_size(model)
    with progress_bar() as bar:

        def progress(stage: str, done: float | None) -> None:
            nonlocal size
            # Said only now, since a tokenizer that does not fit is refused before the download.
            if size and stage.startswith("Fetching"):
                say(f"The weights of {model} are a download of {shown_bytes(size)}.")
                size = 0
            bar(stage, done)

        adapted = adapt_model(
            model, encoder, output, texts=texts, own_texts=own, progress=progress, **asdict(fitting)
        )
    shown.show(adapted.report())
