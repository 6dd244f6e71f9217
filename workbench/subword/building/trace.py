"""The real builder's work on a small corpus, pass by pass, for showing how it learns."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from workbench.origin import Trial
from workbench.subword.building.builder import Builder
from workbench.subword.building.trie import PassResult, SuffixTrie


@dataclass(frozen=True)
class Candidate:
    """A substring that begins where a piece begins.

    One that is always followed by the same character is not listed: the longer has all its count.
    """

    string: str
    count: int
    # What remains once the longer entries that begin with it have taken theirs.
    left: int
    accepted: bool
    # The accepted entries that took from its count, each with how much.
    taken_by: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Pass:
    # Each distinct word's count, and its pieces under the vocabulary that the pass starts with.
    words: tuple[tuple[int, tuple[str, ...]], ...]
    # In the order in which they are judged, from the longest to the shortest.
    candidates: tuple[Candidate, ...]
    entries: tuple[str, ...]


class Trace:
    def __init__(self, texts: Iterable[str]) -> None:
        self._indexed = Builder(1).index(texts)
        self._trie: SuffixTrie = self._indexed.trie

    def passes(self, threshold: int) -> list[Pass]:
        """The last one ends in the vocabulary that the builder gives at this threshold."""
        traced = []
        steps = None
        for starts, selection in self._trie.passes(threshold, with_rare_nodes=True):
            entries, _ = self._trie.entries(selection)
            words = self._words(selection, steps)
            traced.append(Pass(words, self._candidates(selection, starts), tuple(entries)))
            steps = selection.steps
        return traced

    def search(self, size: int, maximum_threshold: int) -> tuple[tuple[Trial, ...], int]:
        """The thresholds that the builder tries for a size, and the one that it chooses."""
        origin = Builder(size, 1, maximum_threshold).from_index(self._indexed).origin
        return origin.trials, origin.threshold or 1

    def _words(
        self, selection: PassResult, steps: np.ndarray | None
    ) -> tuple[tuple[int, tuple[str, ...]], ...]:
        trie, leaves = self._trie, selection.level.tree.leaves
        words = []
        for word, count in enumerate(trie.counts.tolist()):
            pieces, at = [], int(trie.bounds[word])
            while at < trie.bounds[word + 1]:
                length = 1 if steps is None else int(steps[leaves[at]])
                pieces.append(trie.text[at : at + length])
                at += length
            words.append((count, tuple(pieces)))
        return tuple(words)

    def _candidates(self, selection: PassResult, starts: np.ndarray) -> tuple[Candidate, ...]:
        tree = selection.level.tree
        counts = tree.subtree_totals(starts)
        nodes = np.flatnonzero((counts > 0) & (tree.depths > 0))
        strings = dict(zip(nodes.tolist(), self._trie.strings(tree, nodes), strict=True))
        takers: dict[int, list[tuple[str, int]]] = {node: [] for node in strings}
        for node in nodes[selection.accepted[nodes]].tolist():
            prefix = int(tree.parents[node])
            while prefix:
                takers[prefix].append((strings[node], int(selection.totals[node])))
                prefix = int(tree.parents[prefix])
        return tuple(
            Candidate(
                strings[node],
                int(counts[node]),
                int(selection.totals[node]),
                bool(selection.accepted[node]),
                tuple(takers[node]),
            )
            for node in sorted(strings, key=lambda node: -len(strings[node]))
        )
