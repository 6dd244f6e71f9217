"""`workbench prompt`: what a prompt costs under each model, and how it could cost less."""

from dataclasses import asdict, replace
from typing import Annotated

from typer import Argument, Option

from workbench.analysis.prompts.request import PromptRequest
from workbench.cli.arguments import ColumnOption, as_typed, open_tokenizer
from workbench.cli.reports import TEXT_ONLY, ReportFlags
from workbench.errors import SettingError
from workbench.text.options import AUTOMATIC, ReadOptions
from workbench.text.sources import Configured


def prompt(
    tokenizers: Annotated[
        list[str], Argument(metavar="TOKENIZER", help="Known models, files or library names.")
    ],
    request: PromptRequest,
    text: Annotated[
        str | None,
        Option("--text", metavar="TEXT", parser=as_typed, help="Text, or a request's JSON."),
    ] = None,
    file: Annotated[
        str | None,
        Option("--file", metavar="FILE", help="One prompt, a file of requests, a table, or -."),
    ] = None,
    column: ColumnOption = None,
    output: ReportFlags = TEXT_ONLY,
    reading: ReadOptions = AUTOMATIC,
) -> None:
    """Count a prompt's tokens and cost, and find savings."""
    from workbench.analysis.prompts.counting import count_prompt

    if (text is None) == (file is None):
        raise SettingError("The command needs one prompt.", "Give either --text or --file.")
    output.check([file] if file else [])
    given = text if file is None else Configured(file, replace(reading, column=column))
    encoders = {name: open_tokenizer(name) for name in tokenizers}
    output.show(count_prompt(encoders, given, **asdict(request)).report())
