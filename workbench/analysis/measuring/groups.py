"""What each group of documents, such as a language, costs in tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.measuring.documents import Counts, Documents
from workbench.analysis.measuring.group_labels import GroupLabels
from workbench.analysis.measuring.measurement import Measurement, measure_each, sums
from workbench.analysis.measuring.metrics import gini, shares
from workbench.analysis.measuring.parallel import align
from workbench.analysis.measuring.unseen import MeasuredDocuments
from workbench.errors import Message, SettingError
from workbench.text.corpus import MOST_GROUPS
from workbench.text.options import listed
from workbench.tokens import Encoder

_ENGLISH = ("english", "en", "eng", "eng_latn", "en-gb", "en-us", "en_gb", "en_us")


@dataclass(frozen=True, eq=False)
class GroupCosts:
    # A row for each tokenizer and group, with `parity` if the text is parallel.
    table: pd.DataFrame
    # Whether the text is parallel and how we know, in words.
    reason: str
    warnings: list[Message]
    # The rest is only for parallel text. `lines` has a row for each line and a column for each
    # group, and holds indexes of the documents that `measurements` covers.
    reference: str | None = None
    gini: dict[str, float] | None = None
    lines: Counts | None = None
    measurements: Mapping[str, Measurement] = field(default_factory=dict)

    def record(self) -> dict[str, Any]:
        rows = self.table.to_dict("records")
        return {"groups": rows, "reference": self.reference, "gini": self.gini}


def group_costs(
    encoders: Mapping[str, Encoder],
    measurements: Mapping[str, Measurement],
    corpus: Documents,
    selection: MeasuredDocuments,
    labels: GroupLabels,
    reference: str | None = None,
) -> GroupCosts:
    """`measurements` are of the selected documents. `labels` are of all of them."""
    codes, distinct = pd.factorize(np.array(labels.labels, object))
    names = list(map(str, distinct))
    if len(names) > MOST_GROUPS:
        raise SettingError(f"There are {len(names):,} groups.", f"Give at most {MOST_GROUPS}.")
    lines, reason = align(codes, labels.keys, corpus)
    warnings: list[Message] = []
    if lines is None:
        groups = codes[selection.chosen]
        costs = _costs(measurements, np.arange(len(groups)), groups, names)
        if missing := [names[at] for at in np.setdiff1d(codes, groups)]:
            text = f"These groups have only training text, and no figures: {listed(missing, 8)}."
            warnings.append(Message(text, code="group-not-measured"))
        return GroupCosts(costs[costs["documents"] > 0].reset_index(drop=True), reason, warnings)
    if not selection.chosen.all():
        measurements, failures = measure_each(encoders, corpus)
        warnings += failures.values()
        text = (
            "The groups are measured on the whole corpus, because the held-out documents are not "
            f"parallel. That includes training text of {listed(selection.trained)}."
        )
        warnings.append(Message(text, code="groups-on-training-text"))
    rows = lines.ravel()
    costs = _costs(measurements, rows, codes[rows], names)
    reference = reference_group(names, reference)
    tokens = costs["tokens"].to_numpy().reshape(-1, len(names))
    costs["parity"] = shares(tokens, tokens[:, [names.index(reference)]]).ravel()
    ginis = dict(zip(measurements, map(gini, tokens), strict=True))
    return GroupCosts(costs, reason, warnings, reference, ginis, lines, measurements)


def _costs(
    measurements: Mapping[str, Measurement], rows: Counts, groups: Counts, names: list[str]
) -> pd.DataFrame:
    def total(values: Counts) -> Counts:
        return np.bincount(groups, values[rows], len(names)).astype(np.int64)

    def costs(name: str, measured: Measurement) -> pd.DataFrame:
        documents, tokens = np.bincount(groups, None, len(names)), total(measured.pieces.lengths)
        unknown = total(sums(measured.is_unknown, measured.pieces.offsets))
        columns = {
            "documents": documents,
            "tokens": tokens,
            "unknown_rate": shares(unknown, tokens),
            "loss_rate": shares(total(measured.lost), total(measured.documents.visible)),
            "round_trip": shares(total(measured.round_trips.astype(np.int64)), documents),
            "tokens_per_document": shares(tokens, documents),
            "bytes_per_token": shares(total(measured.documents.utf8_bytes), tokens),
        }
        return pd.DataFrame({"tokenizer": name, "group": names, **columns})

    return pd.concat([costs(*each) for each in measurements.items()], ignore_index=True)


def reference_group(names: list[str], wanted: str | None) -> str:
    if wanted is None:
        return next((name for name in names if name.casefold() in _ENGLISH), names[0])
    if wanted not in names:
        raise SettingError(
            f"There is no group {wanted!r}.", f"Choose one such as {listed(names, 8)}."
        )
    return wanted
