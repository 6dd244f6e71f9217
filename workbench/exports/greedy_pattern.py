"""Greedy longest matching as one regular expression: the entries' trie, in nested groups.

The engine follows one branch and falls back to the last entry on it, so matching is linear.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from os.path import commonprefix

from workbench.adapters.oniguruma import literal

# Alternatives are tried one by one, so more than this many are first narrowed down by a range.
_MOST_ALTERNATIVES = 12


def greedy_pattern(entries: Iterable[str]) -> str:
    return _alternatives(_branches(sorted(set(entries) - {""})))


def _branches(entries: Sequence[str]) -> list[tuple[str, str]]:
    """For each first character of the sorted entries, the pattern of those that begin with it."""
    branches = []
    for first, run in groupby(entries, lambda entry: entry[0]):
        group = list(run)
        stem = commonprefix(group)  # noqa: RUF071
        pattern = literal(stem)
        if longer := [entry[len(stem) :] for entry in group if entry != stem]:
            pattern += f"(?:{_alternatives(_branches(longer))})" + "?" * (group[0] == stem)
        branches.append((first, pattern))
    return branches


def _alternatives(branches: Sequence[tuple[str, str]]) -> str:
    if len(branches) <= _MOST_ALTERNATIVES:
        return "|".join(pattern for _, pattern in branches)
    step = -(-len(branches) // 6)
    parts = (branches[start : start + step] for start in range(0, len(branches), step))
    return "|".join(
        f"(?=[{literal(part[0][0])}-{literal(part[-1][0])}])(?:{_alternatives(part)})"
        for part in parts
    )
