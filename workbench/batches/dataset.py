"""A labelled table and its splits, checked in one pass before anything is encoded.

It keeps a few bytes for each row. The texts stay in their files.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from workbench.batches.assembly import IGNORED
from workbench.batches.records import Record, RecordFile
from workbench.batches.tags import check_tag_count
from workbench.errors import CorpusError, SettingError, notify, whole_number
from workbench.text.sources import Source

SPLITS = ("train", "validation", "test")
# The name of the only split of a table that is not split.
WHOLE = "all"
MODES = {"train": "train", "validation": "eval", "test": "test", WHOLE: "infer"}
_SPELLINGS = {"training": "train", "testing": "test"} | dict.fromkeys(
    ("val", "valid", "dev", "eval"), "validation"
)


@dataclass(frozen=True)
class TableSettings:
    column: str | None = None
    pair_column: str | None = None
    # One class for each row, or else one tag for each word.
    label_column: str | None = None
    tag_column: str | None = None
    # Splits come from a column, from files of their own, or as shares of the main file.
    split_column: str | None = None
    validation_file: Source | None = None
    test_file: Source | None = None
    validation_share: float = 0.0
    test_share: float = 0.0
    seed: int = 0
    # The dataset id that text steps select on.
    ds_id: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole_number(self.seed, "The seed", minimum=0))
        shares = self.validation_share, self.test_share
        if not (all(isinstance(s, Real) and 0 <= s < 1 for s in shares) and sum(shares) < 1):
            raise SettingError(
                f"The validation and test shares are {shares[0]!r} and {shares[1]!r}. "
                "Give shares such as 0.1 that leave some rows for training."
            )
        object.__setattr__(self, "validation_share", float(shares[0]))
        object.__setattr__(self, "test_share", float(shares[1]))
        if self.tag_column and (self.label_column or self.pair_column):
            raise SettingError("Tags go with neither a label column nor pairs. Leave one out.")
        ways = [(self.validation_file, shares[0]), (self.test_file, shares[1])]
        if any(sum(map(bool, (self.split_column, *way))) > 1 for way in ways):
            raise SettingError("A split is given in two ways. Use a column, a file or a share.")


class Dataset:
    """Rows are numbered from 0 through the main file, then the validation and test files."""

    def __init__(self, source: Source, settings: TableSettings) -> None:
        self.settings = settings
        others = (
            settings.pair_column,
            settings.label_column or settings.tag_column,
            settings.split_column,
        )
        main = RecordFile(source, settings.column, others)
        # The column that was evident in the main file is the one to read in the others.
        self.column = main.column
        files = {"validation": settings.validation_file, "test": settings.test_file}
        self._files = {"train": main} | {
            split: RecordFile(file, main.column, others)
            for split, file in files.items()
            if file is not None
        }
        self.names = [file.name for file in self._files.values()]
        self.sources = [file.source for file in self._files.values()]
        numbers: dict[str, int] = {}
        classes, splits = array("i"), array("b")
        for label, code in self._checked():
            splits.append(code)
            classes.append(numbers.setdefault(label if settings.label_column else "", len(numbers)))
        self.split_of = self._stratified(np.array(splits, np.int8), np.array(classes))
        self.label_counts = self._count_labels(list(numbers), np.array(classes))
        self.labels = _ordered({label for seen in self.label_counts.values() for label in seen})
        ids = self.label_ids
        self.class_of = np.array([ids.get(label, IGNORED) for label in numbers], np.int32)[classes]
        self._report_labels()

    def __len__(self) -> int:
        return len(self.split_of)

    @property
    def splits(self) -> dict[str, int]:
        """The name of each split that has rows, with its code in `split_of`."""
        if not self.split_of.any() and not self.settings.split_column:
            return {WHOLE: 0}
        return {SPLITS[code]: code for code in np.unique(self.split_of).tolist()}

    @property
    def label_ids(self) -> dict[str, int]:
        return {label: label_id for label_id, label in enumerate(self.labels)}

    def records(self) -> Iterator[Record]:
        return chain.from_iterable(self._files.values())

    def _checked(self) -> Iterator[tuple[str, int]]:
        """Each row's label, and the code of its split."""
        for split, file in self._files.items():
            number = 0
            for number, record in enumerate(file, 1):
                if self.settings.tag_column:
                    where = f"Row {number} of {file.name!r}"
                    if re.fullmatch(r'\[(".*"|-?[0-9]+(, ?-?[0-9]+)*)\]', record.label):
                        raise CorpusError(
                            f"{where} has its tags as a list. Join the words with spaces, "
                            "and the tags too."
                        )
                    check_tag_count(record.text, len(record.label.split()), where)
                given = record.split.strip().lower() if self.settings.split_column else split
                if (given := _SPELLINGS.get(given, given)) not in SPLITS:
                    raise CorpusError(
                        f"Row {number} of {file.name!r} has the split {record.split[:40]!r}. "
                        "Write train, validation or test."
                    )
                yield record.label, SPLITS.index(given)
            if not number:
                raise CorpusError(f"{file.name!r} has no rows. Give a table with at least one.")

    def _stratified(self, splits: NDArray[np.int8], classes: NDArray[np.int32]) -> NDArray[np.int8]:
        """Deal each class out in proportion. What rounding leaves is carried to the next class."""
        shares = {1: self.settings.validation_share, 2: self.settings.test_share}
        if not any(shares.values()):
            return splits
        # RandomState's stream is frozen, so a seed gives the same split in every NumPy.
        rows = np.random.RandomState(self.settings.seed % 2**32).permutation(
            np.flatnonzero(splits == 0)
        )
        rows = rows[np.argsort(classes[rows], kind="stable")]
        owed = dict.fromkeys(shares, 0.0)
        for members in np.split(rows, np.flatnonzero(np.diff(classes[rows])) + 1):
            taken = 0
            for code, share in shares.items():
                owed[code] += share * len(members)
                # Training always keeps a row of each class.
                count = max(min(round(owed[code]), len(members) - 1 - taken), 0)
                splits[members[taken : taken + count]] = code
                owed[code] -= count
                taken += count
        for code, share in shares.items():
            if share and code not in splits:
                notify(f"There are too few rows for a {SPLITS[code]} split, so there is none.")
        return splits

    def _count_labels(
        self, names: list[str], classes: NDArray[np.int32]
    ) -> dict[str, Counter[str]]:
        counts: dict[int, Counter[str]] = {}
        for code in self.splits.values():
            seen = np.bincount(classes[self.split_of == code]).tolist()
            counts[code] = Counter({names[i]: n for i, n in enumerate(seen) if n and names[i]})
        if self.settings.tag_column:
            for record, code in zip(self.records(), self.split_of.data, strict=True):
                counts[code].update(record.label.split())
        return {split: counts[code] for split, code in self.splits.items()}

    def _report_labels(self) -> None:
        if self.settings.label_column and (blank := np.count_nonzero(self.class_of == IGNORED)):
            notify(f"{blank:,} rows have no label. They are kept, with the label {IGNORED}.")
        for split, seen in self.label_counts.items():
            if missing := [label for label in self.labels if label not in seen]:
                notify(
                    f"The {split} split has never seen {_listed(missing)}. "
                    "Every split shares one label vocabulary."
                )
        folded = Counter(label.casefold() for label in self.labels)
        if twins := [label for label in self.labels if folded[label.casefold()] > 1]:
            notify(f"Only case tells apart {_listed(twins)}. Each has an id of its own.")
        if _are_numbers(self.labels):
            moved = [(label, i) for i, label in enumerate(self.labels) if int(label) != i]
            for label, label_id in moved[:1]:
                notify(f"Label ids count from 0, so the label {label!r} has the id {label_id}.")


def _are_numbers(labels: Iterable[str]) -> bool:
    return all(re.fullmatch("-?[0-9]{1,18}", label) for label in labels)


def _ordered(labels: set[str]) -> list[str]:
    """Labels that are all numbers sort as numbers, so that 0 to 10 keep their values as ids."""
    if _are_numbers(labels):
        return sorted(labels, key=lambda label: (int(label), label))
    return sorted(labels)


def _listed(labels: Sequence[str]) -> str:
    shown = ", ".join(repr(label[:40]) for label in labels[:5])
    more = f" and {len(labels) - 5} more" if labels[5:] else ""
    return f"the label{'s' * (len(labels) > 1)} {shown}{more}"
