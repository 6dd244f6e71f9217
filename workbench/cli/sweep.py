"""`workbench sweep`: which size suits a corpus."""

import json
from typing import Annotated

from typer import Option

from workbench.cli.arguments import ColumnOption, as_typed
from workbench.cli.reading import DETECTED, ReadingFlags
from workbench.cli.recipe import USUAL, Corpora, GroupExponent, HoldOut, RecipeFlags, groups_of
from workbench.cli.shares import ShareOption, shares_of
from workbench.cli.tables import print_frame
from workbench.cli.terminal import progress_bar


def sweep(
    corpora: Corpora,
    sizes: Annotated[
        str | None, Option(metavar="N,N,...", help="If left out, ten across the feasible range.")
    ] = None,
    algorithm: Annotated[
        list[str] | None, Option(metavar="NAME", help="subword if left out. May be repeated.")
    ] = None,
    column: ColumnOption = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", parser=as_typed, help="Give figures for this column's groups."),
    ] = None,
    width: Annotated[int, Option(metavar="N", help="The numbers in one embedding.")] = 768,
    fit_on_all: Annotated[
        bool, Option("--fit-on-all", help="Fit the bigram model on all the text, not on 1 MB.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON document.")] = False,
    hold_out: HoldOut = 0.05,
    group_exponent: GroupExponent = None,
    share: ShareOption = None,
    recipe: RecipeFlags = USUAL,
    reading: ReadingFlags = DETECTED,
) -> None:
    """Measure many vocabulary sizes, and recommend one."""
    from workbench.analysis.sizing import sweep as sweeping
    from workbench.analysis.sizing.advice import read_sizes
    from workbench.text.corpus import read_corpus

    sources = reading.sources(corpora, column, group)
    with progress_bar() as progress:
        result = sweeping.sweep(
            read_corpus(*sources, column=column),
            read_sizes(sizes or ""),
            algorithm or ["subword"],
            groups=groups_of(sources, group, group_exponent),
            group_exponent=group_exponent,
            shares=shares_of(share, group_exponent),
            width=width,
            hold_out=hold_out,
            fit_on_all=fit_on_all,
            progress=progress,
            **recipe.keywords(),
        )
    if as_json:
        record = {
            "held_out": result.held_out,
            "documents": result.documents,
            "table": result.table.to_dict("records"),
            "groups": result.groups.to_dict("records"),
            "advice": {name: advice._asdict() for name, advice in result.advice.items()},
        }
        print(json.dumps(record, indent=2))
        return
    for frame, labels in ((result.table, 1), (result.groups, 3)):
        if len(frame):
            print_frame(frame, labels)
    for name, advice in result.advice.items():
        print(f"{name} can have {advice.smallest:,} to {advice.largest:,} entries here.")
        print(f"Recommended: --size {advice.size}. {advice.reason}")
