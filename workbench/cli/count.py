"""`workbench count`: from corpus files to a file of word counts that `train` takes."""

from typing import Annotated

from typer import Option

from workbench.cli import recipe
from workbench.cli.arguments import ColumnOption, SchedulerOption
from workbench.cli.reading import DETECTED, ReadingFlags
from workbench.cli.terminal import progress_bar, say
from workbench.files import refuse_overwriting


def count(
    corpora: recipe.Corpora,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The counts file.")],
    column: ColumnOption = None,
    scheme: recipe.SchemeOption = recipe.USUAL.scheme,
    scheduler: SchedulerOption = None,
    reading: ReadingFlags = DETECTED,
) -> None:
    """Count a corpus's words. Counts of several shards train as their text would together."""
    from workbench.subword.building.corpus_counts import save_counts
    from workbench.text.corpus import read_corpus

    refuse_overwriting(output, corpora)
    corpus = read_corpus(*reading.sources(corpora), column=column)
    with progress_bar() as progress:
        total = save_counts(corpus, output, scheme=scheme, scheduler=scheduler, progress=progress)
    say(f"Wrote the counts of {total:,} words to {output}.")
