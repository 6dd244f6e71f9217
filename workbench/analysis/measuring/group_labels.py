"""Reading the group of each document from a column of its table."""

import sys
from collections.abc import Sequence

from workbench.analysis.measuring.groups import MOST_GROUPS
from workbench.errors import SettingError
from workbench.text.corpus import columns_of, read_corpus
from workbench.text.sources import Input, Source


def read_groups(sources: Sequence[Source], column: str) -> list[str]:
    """One label for each document that `read_corpus` gives."""
    for source in sources:
        if columns_of(source) is None:
            raise SettingError(
                f"{Input(source).name!r} has no column {column!r} to group by.",
                "Give only tables that have it.",
            )
    # Interned, so that each row costs a reference and not a string.
    labels = list(map(sys.intern, read_corpus(*sources, column=column)))
    if (distinct := len(set(labels))) > MOST_GROUPS:
        raise SettingError(
            f"The column {column!r} has {distinct:,} values.",
            f"Group by one with at most {MOST_GROUPS}, such as a language.",
        )
    return labels
