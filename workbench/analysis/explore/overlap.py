"""Two or three vocabularies together: what they share, and whether one was built on another."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from workbench.analysis.explore.catalogue import Catalogue, catalogue_of
from workbench.errors import SettingError
from workbench.report import Block, Report, Section, Table, Text
from workbench.tokens import Encoder
from workbench.wording import exact_share

_EXAMPLES = 12
# Vocabularies that were trained apart share many tokens, but hardly any in the same sequence.
_IN_SEQUENCE, _NEARLY_ALL, _MUCH, _FEWEST = 0.8, 0.95, 0.5, 20


def overlap(encoders: Mapping[str, Encoder]) -> Report:
    """Tokens are the same if their bytes are. Special tokens are left out."""
    if len(encoders) not in (2, 3):
        raise SettingError("This compares two or three different vocabularies.", "Give that many.")
    catalogues = {name: catalogue_of(encoder) for name, encoder in encoders.items()}
    ids = {name: _ids_by_content(each) for name, each in catalogues.items()}
    groups: dict[str, pd.Series[int]] = {}
    examples: list[Block] = []
    for size in (len(ids), *range(1, len(ids))):
        for names in combinations(ids, size):
            own, catalogue = ids[names[0]], catalogues[names[0]]
            contents = set(own).intersection(*(ids[name] for name in names[1:]))
            contents = contents.difference(*(ids[name] for name in ids if name not in names))
            members = sorted(own[content] for content in contents)
            title = "Shared by all" if size == len(ids) else f"Only {' and '.join(names)}"
            groups[title] = catalogue.table["script"].iloc[members].value_counts()
            if size == 1 and members:
                spread = members[:: max(len(members) // _EXAMPLES, 1)][:_EXAMPLES]
                examples += [Text(f"{title}, for example:", "quiet"), catalogue.chips(spread)]
    counts = pd.DataFrame(groups).fillna(0).astype(int)
    counts = counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    table = pd.concat([counts.sum().to_frame("All").T, counts]).rename_axis("Script")
    pairs = combinations(sorted(ids, key=lambda name: len(ids[name])), 2)
    lineage = [_lineage(small, large, ids) for small, large in pairs]
    shared = int(table.to_numpy()[0, 0])
    return Report(
        "Vocabularies together",
        f"They share {shared:,} tokens.",
        [
            *(Text(sentence) for _, sentence in lineage),
            *examples,
            Section("", [Table.of(table.reset_index())], key="overlap"),
        ],
        "Tokens are the same if their bytes are, with any space. Special tokens are left out.",
        record=lambda: {"scripts": table.to_dict("index"), "pairs": [pair for pair, _ in lineage]},
    )


def _ids_by_content(catalogue: Catalogue) -> dict[bytes, int]:
    ordinary = np.flatnonzero(catalogue.table["role"] != "special").tolist()
    return {catalogue.contents[id]: id for id in ordinary}


def _lineage(
    small: str, large: str, ids: Mapping[str, Mapping[bytes, int]]
) -> tuple[dict[str, object], str]:
    old, new = ids[small], ids[large]
    shared = [content for content in old if content in new]
    # Single characters are in the order of their codes in many unrelated vocabularies.
    learned = [new[each] for each in shared if len(each.decode(errors="replace").strip()) > 1]
    follows = np.diff(np.argsort(np.argsort(learned))) == 1
    related = len(learned) >= _FEWEST and follows.mean() >= _IN_SEQUENCE
    share = len(shared) / max(len(old), 1)
    has = f"{large} has {exact_share(share)} of the tokens of {small}"
    if len(shared) == len(old) == len(new):
        relation, sentence = "same", f"{small} and {large} have the same tokens."
    elif related and share >= _NEARLY_ALL:
        relation = "built on"
        sentence = (
            f"{large} was built on {small}, unless that was cut from it. {has}, in the same "
            f"sequence, and adds {len(new) - len(shared):,}."
        )
    elif related and share >= _MUCH:
        relation = "common base"
        sentence = f"{small} and {large} have a common base. {has}, in the same sequence."
    else:
        relation = "unrelated"
        sentence = f"Nothing shows that {large} or {small} was built on the other. {has}."
    record = {"larger": large, "smaller": small, "shared": len(shared), "relation": relation}
    return record, sentence
