"""A pipeline that reads and encodes a table once, however often its lengths and padding change."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import cast

from workbench.analysis.measuring.cache import remembered
from workbench.batches.dataset import Dataset, TableSettings
from workbench.batches.pipeline import EncodedPart, Pipeline
from workbench.errors import collect_notices, notify
from workbench.text.sources import Source

_TABLES_KEPT = 4


class CachedPipeline(Pipeline):
    def encoded(self, split: str) -> Iterator[EncodedPart]:
        held = _encoded(self.encoder.fingerprint, self.dataset)
        if split not in held:
            # Grouping needs parts of a certain size, and any size suits the other settings.
            grouping = replace(self.settings, group_by_length=True)
            plain = Pipeline(self.encoder, self.dataset, grouping)
            with collect_notices() as notices:
                held[split] = list(plain.encoded(split)), notices
        parts, notices = held[split]
        for notice in notices:
            notify(notice)
        return iter(parts)


def dataset_of(source: Source, settings: TableSettings) -> Dataset:
    dataset, notices = _read(cast(Hashable, source), settings)
    for notice in notices:
        notify(notice)
    return dataset


@remembered(_TABLES_KEPT)
def _read(source: Source, settings: TableSettings) -> tuple[Dataset, list[str]]:
    with collect_notices() as notices:
        return Dataset(source, settings), notices


@remembered(_TABLES_KEPT)
def _encoded(fingerprint: str, dataset: Dataset) -> dict[str, tuple[list[EncodedPart], list[str]]]:
    """A place for each split's parts and notices."""
    return {}
