"""`workbench review`: a verdict on one tokenizer, for people or for CI."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from workbench.analysis.review.request import ReviewRequest
from workbench.cli.arguments import TokenizerArgument, open_tokenizer
from workbench.cli.reading import optional_corpus, sources_of
from workbench.cli.reports import (
    TEXT_ONLY,
    NoGroupsOption,
    ReportFlags,
    group_choice,
    read_evidence,
)
from workbench.cli.terminal import progress_bar, say
from workbench.limits import shown_bytes
from workbench.shell_commands import flag_words, pinned, shell_command, source_words
from workbench.text.options import AUTOMATIC, ReadOptions
from workbench.tokenizers.load_options import NO_OPTIONS, TokenizerOptions

if TYPE_CHECKING:
    from workbench.tokens import Encoder

WeightsOption = Annotated[
    str | None,
    Option(metavar="MODEL", help="A folder or hub name, for the check of under-trained tokens."),
]


def review(
    tokenizer: TokenizerArgument,
    request: ReviewRequest,
    corpus: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A file, folder or pattern. May be repeated."),
    ] = None,
    no_groups: NoGroupsOption = False,
    fail_on: Annotated[
        Literal["error", "warning", "note"] | None,
        Option(
            help="Exit with status 1 on a finding of this severity or higher, on a grade of Poor "
            "or Not fit, or if the corpus gets no grade."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="REVIEW.json",
            help="Fail only on what is new or worse than in this saved output of --json. Implies "
            "--fail-on warning.",
        ),
    ] = None,
    reference: Annotated[
        list[str] | None,
        Option(
            metavar="TOKENIZER",
            help="A tokenizer for the report to compare with. May be repeated. Default: Mistral's.",
        ),
    ] = None,
    output: ReportFlags = TEXT_ONLY,
    reading: ReadOptions = AUTOMATIC,
    options: TokenizerOptions = NO_OPTIONS,
) -> None:
    """Find a tokenizer's problems, and say whether it is fit to train a model with."""
    from workbench.analysis.review.gate import read_baseline
    from workbench.analysis.review.reviewing import check_request, review_of
    from workbench.analysis.review.sign_off import USUAL_REFERENCES

    files = corpus or []
    output.check([*files, *request.files])
    earlier = None if baseline is None else read_baseline(baseline)
    fail_on = fail_on or ("warning" if earlier else None)
    group = request.groups
    request = replace(request, groups=group_choice(group, no_groups))
    texts = optional_corpus(files, reading, group)
    encoder = open_tokenizer(tokenizer, options)
    words = source_words(sources_of(files, reading), flag="--corpus")
    names = reference or (USUAL_REFERENCES if output.report else ())
    references = {name: open_tokenizer(name) for name in names}
    words += flag_words([("fail-on", fail_on), ("baseline", baseline)])
    words += flag_words(("reference", pinned(n, each.origin)) for n, each in references.items())
    command = shell_command("review", [pinned(tokenizer, encoder.origin)], words, request, options)
    request = read_evidence(request, reading, reading.column)
    check_request(request)
    fetch_weights(encoder, request.weights)
    with progress_bar() as progress:
        result = review_of(encoder, texts or (), request, None, progress, references or None)
    result = replace(result, baseline=earlier)
    if fail_on == "note":
        # A note that fails the command must not be folded away.
        output = replace(output, details=True)
    output.show(result.report(tokenizer, texts.name if texts else "", command, fail_on))
    if fail_on and (reasons := result.failures(fail_on)):
        # A CI log is read from its end, and the result may have gone to a file.
        say(f"Failed. {' '.join(reasons)}")
        is_graded = any(part.grade != "unsure" for part in result.fitness)
        if not earlier and (is_graded or not result.documents):
            say("To accept this, save the output of --json, and give that file as --baseline.")
        raise Exit(1)


def fetch_weights(encoder: "Encoder", model: str | None) -> None:
    """Say how large they are before the download starts."""
    from workbench.analysis.review.checks.undertrained import download_for
    from workbench.weights.embeddings import fetch_embeddings

    if model is not None and (size := download_for(encoder, model)):
        say(f"The embeddings of {model!r} are a download of {shown_bytes(size)}.")
        with progress_bar() as progress:
            fetch_embeddings(model, progress)
