"""The rows of a file of tokens and ids, as DELTA writes it or as a spreadsheet saves it again.

Every row states its id, so nothing that is skipped here can shift one.
"""

import csv
import re
from collections.abc import Sequence
from itertools import pairwise

from workbench.errors import VocabularyError, notify
from workbench.text.cleaning import ASCII_WHITE_SPACE

INT32 = range(-(2**31), 2**31)
_SEPARATORS = "\t,;"
_ID = re.compile(r' *("?)([-+]?[0-9]{1,10})\1 *')
_ID_HEADING = re.compile(r"((token|word|vocab)[ _]?)?(id|index|idx)")
_TOKEN_HEADING = re.compile(r"token|word|char|character|entry|label|piece")
_COUNT_HEADING = re.compile(r"count|freq|occurrence", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"]|"")*"')
_LINES_JUDGED = 200
_TITLE_LINES = 6


def is_word_table(lines: Sequence[str]) -> bool:
    """Most lines are enough, so that the reader can name the faulty ones."""
    some = [line for line in lines[:_LINES_JUDGED] if line.strip(" \r" + _SEPARATORS)]
    return 2 * max(_rows_with_ids(some, each) for each in _SEPARATORS) > len(some)


def read_ids(lines: Sequence[str], name: str) -> dict[str, int]:
    separator = max(_SEPARATORS, key=lambda each: _rows_with_ids(lines[:_LINES_JUDGED], each))
    rows = [_cells(line, separator) for line in lines]
    start, token_at, id_at = _layout(rows)
    if rows and [cell.lower() for cell in rows[0]] == ["id", "entry", "text", "kind", "count"]:
        raise VocabularyError(
            f"{name!r} is a table of entries for people to read.",
            "Give the vocabulary's own file.",
        )
    if not start and rows[0:] and rows[0][1:] and _COUNT_HEADING.search(rows[0][1]):
        raise VocabularyError(
            f"Line 1 of {name!r} has the heading {rows[0][1][:40]!r}, so these are counts and not "
            "ids.",
            "Give a file of tokens and ids, or train on the text that was counted.",
        )
    pairs = []
    for number, cells in enumerate(rows[start:], start + 1):
        found = len(cells) > max(token_at, id_at) and _ID.fullmatch(cells[id_at])
        if found and int(found[2]) in INT32:
            pairs.append((cells[token_at], int(found[2])))
        elif "".join(cells).strip(ASCII_WHITE_SPACE):
            raise VocabularyError(
                f"Line {number} of {name!r} is {lines[number - 1][:40]!r}.",
                "Each line needs a token, a tab and an id that is a 32-bit integer.",
            )
    if separator == "\t" and _quoted_by_a_spreadsheet([token for token, _ in pairs]):
        notify(f"{name!r} has a spreadsheet's quotes round its tokens. They are taken off.")
        return {(t[1:-1].replace('""', '"') if '"' in t else t): i for t, i in pairs}
    return dict(pairs)


def has_id_heading(lines: Sequence[str]) -> bool:
    titles = [[_cells(line, each) for line in lines[:_TITLE_LINES]] for each in _SEPARATORS]
    return any(_headed_layout(rows) for rows in titles)


def look_like_counts(numbers: Sequence[int]) -> bool:
    """Ids start near 0 and leave few gaps. Counts fall down the list, repeat, or lie far apart."""
    if not numbers or min(numbers) < 0:
        return False
    low, high = min(numbers), max(numbers)
    falling = low < high and all(a >= b for a, b in pairwise(numbers))
    if low == 0:
        return falling and high >= 2 * len(numbers)
    if all(a + 1 == b for a, b in pairwise(numbers)):
        return len(numbers) == 1 and low > 1
    return falling or len(set(numbers)) < len(numbers) or high > 2 * len(numbers)


def _cells(line: str, separator: str) -> list[str]:
    line = line.removesuffix("\r")
    if separator == "\t":
        return line.split("\t")
    try:
        return next(csv.reader([line], delimiter=separator, strict=True))
    except csv.Error:
        return [line]


def _rows_with_ids(lines: Sequence[str], separator: str) -> int:
    rows = [_cells(line, separator) for line in lines]
    start, _, id_at = _layout(rows)
    return start + sum(len(row) > id_at and bool(_ID.fullmatch(row[id_at])) for row in rows)


def _layout(rows: Sequence[Sequence[str]]) -> tuple[int, int, int]:
    """The first row of entries, the tokens' column and the ids'."""
    return _headed_layout(rows) or (int(bool(rows) and rows[0][:1] == ["sep="]), 0, 1)


def _headed_layout(rows: Sequence[Sequence[str]]) -> tuple[int, int, int] | None:
    for number, row in enumerate(rows[:_TITLE_LINES]):
        if any(map(_ID.fullmatch, row)):
            break
        headings = [cell.strip(' "').lower() for cell in row]
        tokens = [at for at, text in enumerate(headings) if _TOKEN_HEADING.fullmatch(text)]
        ids = [at for at, text in enumerate(headings) if _ID_HEADING.fullmatch(text)]
        if len(tokens) == len(ids) == 1:
            return number + 1, tokens[0], ids[0]
    return None


def _quoted_by_a_spreadsheet(tokens: Sequence[str]) -> bool:
    """In DELTA's own files a quote is part of its token, so one stray quote settles it."""
    quoted = [token for token in tokens if '"' in token]
    if not quoted or not all(map(_QUOTED.fullmatch, quoted)):
        return False
    return len(quoted) == len(tokens) or any(t == '","' or '""' in t[1:-1] for t in quoted)
