"""The order in which a line of mixed directions is shown, by Unicode's bidirectional algorithm.

Its rules for explicit embeddings are left out, as the views show those characters as labels.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

# One letter for each class: E, S and T are European numbers, their separators and their signs,
# N is an Arabic number, C a separator in either, M a mark, and any other is neutral.
_LETTERS = {"L": "L", "R": "R", "AL": "A", "EN": "E", "ES": "S", "ET": "T", "AN": "N", "CS": "C"}
_LETTERS |= {"NSM": "M", "BN": "M"}
_LABELLED = "\u00a0\u061c\u200e\u200f"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def levels_of(line: str) -> tuple[int, list[int]]:
    """The level of the line, and of each character. An odd one reads from right to left."""
    kinds = "".join(
        "." if char in _LABELLED else _LETTERS.get(unicodedata.bidirectional(char), ".")
        for char in line
    )
    base = int(bool(re.match("[^L]*[RA]", kinds)))
    own = "LR"[base]
    kinds = _with_numbers(own + kinds)[1:]
    ways = _with_brackets(line, re.sub("[EN]", "R", kinds), own)
    ways = re.sub(
        r"(?<=(.))\.+(?=(.))",
        lambda run: (run[1] if run[1] == run[2] else own) * len(run[0]),
        own + ways + own,
    )[1:-1]
    return base, [
        2 if kind in "EN" else 1 if way == "R" else 2 * base
        for kind, way in zip(kinds, ways, strict=True)
    ]


def visual_order(levels: Sequence[int]) -> list[int]:
    """The indices from left to right."""
    order = list(range(len(levels)))
    for level in (2, 1):
        runs = groupby(order, [own >= level for own in levels].__getitem__)
        order = [index for turned, run in runs for index in list(run)[:: -1 if turned else 1]]
    return order


def _with_numbers(kinds: str) -> str:
    """Rules W1 to W7, which leave L, R, the two kinds of number, and neutrals."""
    kinds = re.sub("(.)M+", lambda run: run[1] * len(run[0]), kinds)
    kinds = re.sub("A[^LR]*", lambda run: run[0].replace("E", "N"), kinds).replace("A", "R")
    kinds = re.sub("(?<=N)C(?=N)", "N", re.sub("(?<=E)[SC](?=E)", "E", kinds))
    kinds = re.sub("[TE]+", lambda run: "E" * len(run[0]) if "E" in run[0] else run[0], kinds)
    return re.sub("L[^R]*", lambda run: run[0].replace("E", "L"), re.sub("[STC]", ".", kinds))


def _with_brackets(line: str, ways: str, own: str) -> str:
    """Rule N0: both brackets of a pair go the same way."""
    opened: list[int] = []
    pairs = []
    for at, char in enumerate(line):
        if char in _CLOSERS:
            opened.append(at)
        elif opened and char == _CLOSERS[line[opened[-1]]]:
            pairs.append((opened.pop(), at))
    for low, high in sorted(pairs):
        if inside := set(ways[low:high]) - {"."}:
            way = own if own in inside else (own + ways[:low]).rstrip(".")[-1]
            ways = f"{ways[:low]}{way}{ways[low + 1 : high]}{way}{ways[high + 1 :]}"
    return ways
