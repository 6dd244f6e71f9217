"""A chosen corpus in memory, read once for Compare and Review."""

from dataclasses import dataclass

import pandas as pd

from workbench.analysis.measuring.cache import Cache
from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.analysis.measuring.groups import group_columns
from workbench.errors import collect_notices
from workbench.ui.widgets.corpora.chosen import ChosenCorpus
from workbench.ui.widgets.corpora.first_part import table_of


@dataclass(frozen=True, eq=False)
class Material:
    documents: Documents
    # A row for each document. Plain text has no columns.
    table: pd.DataFrame
    group_columns: list[str]


_MATERIAL = Cache[Material](2, lambda material: 1, fewest=2)


def material_of(corpus: ChosenCorpus | None) -> Material:
    if corpus is None:
        return Material(documents_of(()), pd.DataFrame(), [])
    key = (frozenset(enumerate(corpus.sources)), corpus.column)
    return _MATERIAL.get(key, lambda: _read(corpus))


def _read(corpus: ChosenCorpus) -> Material:
    # The picker has already shown the reader's notices.
    with collect_notices():
        if (table := table_of(corpus)) is None:
            table = pd.DataFrame()
        return Material(documents_of(corpus.texts), table, group_columns(table))
