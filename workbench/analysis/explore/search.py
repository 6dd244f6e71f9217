"""Finding tokens by text, id or regular expression, within a view and in an order."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.analysis.explore.catalogue import SPACE, Catalogue
from workbench.analysis.explore.views import view_of
from workbench.errors import SettingError, first_line

# Each order's column, and whether it ascends.
ORDERS = {
    "Most used": ("uses", False),
    "Least used": ("uses", True),
    "Most documents": ("documents", False),
    "Fewest documents": ("documents", True),
    "Longest": ("length", False),
    "Shortest": ("length", True),
    "Text": ("text", True),
    "Id": ("id", True),
}
LONGEST_SEARCH = 300
PATTERN_SECONDS = 1.0
# RE2's own classes are ASCII only, so `\w` would miss every Hindi word.
_CLASSES = {"w": r"\pL\pM\pN_", "d": r"\p{Nd}", "s": r"\s\v\x85\pZ"}
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.", re.DOTALL)
_SET_OR_ESCAPE = re.compile(rf"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|{_ESCAPE.pattern}", re.DOTALL)


@dataclass(frozen=True)
class Query:
    """An empty field allows any token. With no `order`, the best matches come first."""

    search: str = ""
    regex: bool = False
    script: str = ""
    role: str = ""
    view: str = "all"
    order: str = ""


def found(
    catalogue: Catalogue,
    query: Query,
    counts: pd.DataFrame | None = None,
    among: Sequence[int] | None = None,
) -> NDArray[np.int64]:
    """The ids that match. `counts` may have each id's `uses` and `documents`, to sort by."""
    table, ids = catalogue.table, view_of(catalogue, query.view).ids
    if among is not None:
        ids = ids[np.isin(ids, among)]
    for column, wanted in (("script", query.script), ("role", query.role)):
        if wanted:
            ids = ids[(table[column] == wanted).to_numpy()[ids]]
    if query.search:
        if len(query.search) > LONGEST_SEARCH:
            raise SettingError(f"The search is over {LONGEST_SEARCH} characters.", "Shorten it.")
        typed = query.search.replace(SPACE, " ").encode(errors="replace").decode()
        scores = (_by_pattern if query.regex else _by_text)(catalogue, typed)
        ids = ids[scores[ids] > 0]
        ids = ids[np.argsort(-scores[ids], kind="stable")]
    column, ascending = ORDERS.get(query.order, ("", True))
    if column == "id":
        return np.sort(ids)
    for frame in (table, counts):
        if frame is not None and column in frame:
            values = frame[column].iloc[np.sort(ids)]
            return values.sort_values(ascending=ascending, kind="stable").index.to_numpy()
    return ids


def _by_text(catalogue: Catalogue, typed: str) -> NDArray[np.int8]:
    """0 for no match, and more for a closer one."""
    wanted = typed.casefold()
    holds = _flags(pc.match_substring(catalogue.folded, wanted))
    if wanted[0] == " " and wanted.strip() and not catalogue.marks_starts:
        # Here any token may start a word.
        holds |= _flags(pc.starts_with(catalogue.folded, wanted[1:]))
    if not holds.any():
        # Only now, since a byte-level spelling has accented letters that its text lacks.
        holds = _flags(pc.match_substring(catalogue.spellings, wanted))
        holds += (catalogue.table["token"] == typed).to_numpy()
    exact = _flags(pc.equal(catalogue.written, typed))
    scores = holds * (1 + exact + catalogue.variants(typed))
    if typed.strip().isdecimal() and int(typed) < len(scores):
        scores[int(typed)] = scores.max() + 1
    return scores


def _by_pattern(catalogue: Catalogue, pattern: str) -> NDArray[np.int8]:
    """Arrow runs RE2, which never backtracks. Slices double, so that a slow one is seen early."""
    texts, scores = catalogue.written, np.zeros(len(catalogue.texts), np.int8)
    pattern = _SET_OR_ESCAPE.sub(_in_any_script, pattern)
    start, size, deadline = 0, 64, time.thread_time() + PATTERN_SECONDS
    while start < len(texts):
        if time.thread_time() > deadline:
            raise SettingError("This regular expression takes too long.", "Make it simpler.")
        try:
            matches = pc.match_substring_regex(texts.slice(start, size), pattern)
        except pa.ArrowInvalid as error:
            cause = first_line(error).removeprefix("Invalid regular expression: ")
            raise SettingError(
                f"This regular expression does not compile: {cause[:100]}.",
                "Correct it. The syntax is RE2's, which has no lookarounds or backreferences.",
            ) from None
        scores[start : start + size] = _flags(matches)
        start, size = start + size, min(2 * size, 32_768)
    return scores


def _in_any_script(part: re.Match[str], in_set: bool = False) -> str:
    if part[0][0] == "[":
        return _ESCAPE.sub(lambda escape: _in_any_script(escape, True), part[0])
    name = part[0][1:]
    if len(name) > 1:
        return rf"\x{{{name[1:]}}}"
    if name in _CLASSES:
        return _CLASSES[name] if in_set else f"[{_CLASSES[name]}]"
    return f"[^{_CLASSES[name.lower()]}]" if name in "WDS" and not in_set else part[0]


def _flags(matches: pa.Array) -> NDArray[np.int8]:
    return np.array(matches.to_numpy(zero_copy_only=False), np.int8)
