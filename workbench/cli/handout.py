"""`workbench handout`: a lesson as one HTML file that needs no server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.cli.arguments import open_tokenizer
from workbench.cli.terminal import progress_bar, say
from workbench.errors import SettingError
from workbench.files import read_file, refuse_overwriting, write_file
from workbench.limits import shown_bytes


def handout(
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE.html", help="The file to write.")
    ],
    file: Annotated[
        str | None, Argument(metavar="LESSON.toml", help="The built-in lesson if left out.")
    ] = None,
    tokenizer: Annotated[
        str | None,
        Option("--tokenizer", metavar="TOKENIZER", help="Any tokenizer, in place of the lesson's."),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            "--model",
            metavar="MODEL",
            help="A folder or hub name, for next-token odds. SmolLM2 if it is on this computer.",
        ),
    ] = None,
    download: Annotated[
        bool, Option("--download", help="Fetch the known models that the lesson names.")
    ] = False,
) -> None:
    """Write a lesson as one HTML file that works with no server."""
    from workbench.lesson import handout, odds
    from workbench.lesson.file import built_in, read_lesson
    from workbench.lesson.naming import open_named
    from workbench.lesson.step import Named, Setting
    from workbench.running.model import open_model
    from workbench.tokenizers.loading import known_model

    refuse_overwriting(output, [each for each in (file, tokenizer) if each])
    lesson = read_lesson(read_file(file), Path(file).name) if file else built_in()

    def named(key: str, name: str) -> Named:
        try:
            return Named(*open_named(name, download=download))
        except SettingError as error:
            raise lesson.refusal(key, error) from None

    if tokenizer:
        known = None if Path(tokenizer).exists() else known_model(tokenizer)
        # A handout is published, so it gets no folder's name.
        title = known.title if known else Path(tokenizer).resolve().name
        chosen = Named(title, open_tokenizer(tokenizer))
    else:
        chosen = named("tokenizer", lesson.tokenizer)

    def odds_after(prompts: Sequence[str]) -> str:
        if name := model or odds.ready_model():
            return odds.odds_picture(open_model(name, progress), prompts, progress)
        return odds.left_out("Install the extra torch, and give --model.")

    setting = Setting(*chosen, lambda: [named("compare", n) for n in lesson.compare], odds_after)
    with progress_bar() as progress:
        page = handout.handout(lesson, setting, progress)
    write_file(output, page)
    say(f"Wrote {output} ({shown_bytes(len(page))}).")
