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
class LoadedCorpus:
    documents: Documents
    # A row for each document. Plain text has no columns.
    table: pd.DataFrame
    group_columns: list[str]


_LOADED = Cache[LoadedCorpus](2, lambda loaded: 1, fewest=2)


def loaded_corpus(corpus: ChosenCorpus | None) -> LoadedCorpus:
    if corpus is None:
        return LoadedCorpus(documents_of(()), pd.DataFrame(), [])
    key = (frozenset(enumerate(corpus.sources)), corpus.column)
    return _LOADED.get(key, lambda: _read(corpus))


def _read(corpus: ChosenCorpus) -> LoadedCorpus:
    # The picker has already shown the reader's notices.
    with collect_notices():
        if (table := table_of(corpus)) is None:
            table = pd.DataFrame()
        return LoadedCorpus(documents_of(corpus.texts), table, group_columns(table))
