"""`workbench adapt`: a model folder whose embeddings follow an edited tokenizer."""

from typing import Annotated

from typer import Argument, Option

from workbench.cli.arguments import TokenizerArgument, open_tokenizer
from workbench.cli.options import NO_OPTIONS, TokenizerOptions
from workbench.cli.terminal import inert, progress_bar, say
from workbench.limits import shown_bytes


def adapt(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A folder, or a Hugging Face NAME or NAME@REVISION.")
    ],
    tokenizer: TokenizerArgument,
    output: Annotated[
        str, Option("--output", "-o", metavar="FOLDER", help="A new or empty folder to write.")
    ],
    options: TokenizerOptions = NO_OPTIONS,
) -> None:
    """Give a model an edit of its tokenizer, with embeddings and config to match."""
    from workbench.exports.model_folder.adapting import adapt_model
    from workbench.weights.source import download_size

    encoder = open_tokenizer(tokenizer, options)
    if size := download_size(model):
        say(f"The weights of {model} are a download of {shown_bytes(size)}.")
    with progress_bar() as progress:
        adapted = adapt_model(model, encoder, output, progress=progress)
    for line in (adapted.summary, f"Rewrote {', '.join(adapted.tensors)}.", f"Wrote {output}."):
        print(inert(line))
