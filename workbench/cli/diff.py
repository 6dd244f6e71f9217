"""`workbench diff`: the entries, ids and splits in which two vocabularies differ."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from workbench.cli.arguments import ColumnOption, open_tokenizer
from workbench.cli.options import NO_OPTIONS, TokenizerOptions
from workbench.cli.reading import DETECTED, ReadingFlags
from workbench.cli.tables import print_rows

if TYPE_CHECKING:
    from workbench.analysis.compare.diff import Diff

_TABLES = ("added", "removed", "moved", "words")


def diff(
    old: Annotated[str, Argument(metavar="OLD", help="A file, a library name or a hub name.")],
    new: Annotated[str, Argument(metavar="NEW", help="The same.")],
    corpus: Annotated[
        list[str] | None, Option(metavar="FILE", help="Text whose words to split. May be repeated.")
    ] = None,
    column: ColumnOption = None,
    as_json: Annotated[bool, Option("--json", help="Print every row, as JSON.")] = False,
    reading: ReadingFlags = DETECTED,
    options: TokenizerOptions = NO_OPTIONS,
) -> None:
    """Show how two vocabularies differ."""
    from workbench.analysis.compare.diff import diff as diff_of

    texts = reading.texts(corpus, column)
    first, second = open_tokenizer(old, options), open_tokenizer(new, options)
    difference = diff_of(first, second, texts)
    if not as_json:
        print_diff(difference, 20)
        return
    record = {
        "fingerprints": {"old": first.fingerprint, "new": second.fingerprint},
        "unmoved": difference.unmoved,
        "distinct_words": difference.distinct_words,
        **{name: getattr(difference, name).to_dict("records") for name in _TABLES},
    }
    print(json.dumps(record, indent=2))


def print_diff(difference: Diff, most: int) -> None:
    for name in _TABLES:
        table = getattr(difference, name)
        if len(table):
            print(name.capitalize() + (f", first {most} of {len(table):,}" * (len(table) > most)))
            rows = [[*map(_cell, row.values())] for row in table.head(most).to_dict("records")]
            print_rows([list(table.columns), *rows], labels=4 if name == "words" else 1)
    print(difference.summary)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_cell, value))
    return f"'{value}'" if isinstance(value, str) else str(value)
