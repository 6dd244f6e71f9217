"""A user's table of words and their parts, as reference units."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import permutations

import numpy as np
import pandas as pd

from workbench.analysis.measuring.cannot_measure import CannotMeasureError
from workbench.analysis.measuring.units import Units, units_of
from workbench.errors import collect_notices
from workbench.text.corpus import read_table
from workbench.text.sources import Source
from workbench.tokens import offsets_of
from workbench.wording import counted

# Between parts. With no word to check against, only those that no word holds will do.
_PLAIN_MARKS = ("|", "·", "@@", "+")
_MARKS = (*_PLAIN_MARKS, " ", "-", "##", "/", "_", ",", ";", ":", ".", "=", "~", "*")
_SAMPLED_ROWS, _MOST_COLUMNS = 50, 20
_EXAMPLE = "Give a column of words and a column of their parts, as in unkind and un|kind."
Parts = str | Sequence[str]


def segmented_units(table: pd.DataFrame | Mapping[str, Parts] | Source) -> Units:
    """The columns are told by their content: the parts in one spell the word in the other."""
    if isinstance(table, Mapping):
        rows: list[tuple[object, object]] = list(table.items())
    else:
        rows = _rows(table if isinstance(table, pd.DataFrame) else _read(table))
    words, numbers, spans, wrong = [], [], [], []
    for number, (given, cell) in enumerate(rows, 1):
        word = given.strip() if isinstance(given, str) else given
        if word == "" and isinstance(cell, str) and not cell.strip():
            continue
        if not isinstance(word, str) or not (parts := _parts(word, cell)):
            wrong.append(f"row {number:,}, where {word!r:.60} has {cell!r:.80}")
            continue
        drawn = [at for at, character in enumerate(word) if not character.isspace()]
        edges = offsets_of([len(part) for part in parts]).tolist()
        words.append(word)
        numbers.append(number)
        spans.append(np.array([*drawn, len(word)])[np.column_stack([edges[:-1], edges[1:]])])
    if wrong:
        raise CannotMeasureError(
            f"In {counted(len(wrong), 'row')} of the segmented words, the parts do not spell the "
            f"word. The first is {wrong[0]}.",
            "Write the parts as they stand in the word, as in un|happi|ness.",
        )
    if not any(len(each) > 1 for each in spans):
        raise CannotMeasureError("The table has no word of more than one part.", _EXAMPLE)
    return units_of(words, numbers, spans)


def _read(source: Source) -> pd.DataFrame:
    # Which column is text does not matter here, and a plain file's lines may have tabs.
    with collect_notices():
        frame = read_table(source)
    if len(frame.columns) == 1 and frame.iloc[:, 0].str.contains("\t").any():
        return read_table(source, format="tsv")
    return frame


def _rows(frame: pd.DataFrame) -> list[tuple[object, object]]:
    if frame.empty:
        return []
    # A list with no header loses its first word to the column names, so they are a row too.
    columns = [
        [name, *cells.astype(object).fillna("").tolist()]
        for name, cells in frame.iloc[:, :_MOST_COLUMNS].items()
    ]
    readings = [*permutations(columns, 2)]
    # A column for each part, such as prefix, stem and suffix.
    readings.append((columns[0], list(zip(*columns[1:], strict=True))))
    if len(columns) == 1:
        readings = [(list(map(_unmarked, columns[0])), columns[0])]
    step = max(1, len(frame) // _SAMPLED_ROWS)
    words, cells = max(readings, key=lambda pair: _divided(pair[0][::step], pair[1][::step]))
    if not _divided(words, cells):
        raise CannotMeasureError(
            "No column of the segmented words has parts that spell the words of another.", _EXAMPLE
        )
    rows = list(zip(words, cells, strict=True))
    return rows if _parts(*rows[0]) and (columns[1:] or words[0] != cells[0]) else rows[1:]


def _divided(words: Iterable[object], cells: Iterable[object]) -> int:
    return sum(len(_parts(word, cell)) > 1 for word, cell in zip(words, cells, strict=True))


def _unmarked(cell: object) -> str:
    text = str(cell)
    mark = next((mark for mark in _PLAIN_MARKS if mark in text), "|")
    return "".join(part.strip() for part in text.split(mark))


def _parts(word: object, cell: object) -> list[str]:
    """The parts, less white space, under the first reading by which they spell the word."""
    readings: list[Iterable[object]] = []
    if isinstance(cell, str):
        readings = [*(cell.split(mark) for mark in _MARKS if mark in cell), [cell]]
        if cell.startswith("["):
            with suppress(ValueError, RecursionError):
                readings.append(json.loads(cell))
            # A list as pandas writes it to a CSV file.
            readings.append([part.strip(" '") for part in cell.strip("[]").split(",")])
    elif isinstance(cell, Iterable):
        readings = [cell]
    for reading in readings:
        parts = [joined for part in reading if (joined := "".join(str(part).split()))]
        if "".join(parts) == "".join(str(word).split()):
            return parts
    return []
