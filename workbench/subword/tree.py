"""A compacted suffix trie as arrays, numbered so that a parent comes before its children."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from workbench.subword.kernels import suffixes
from workbench.subword.kernels.compiler import Flags, Int32s, Int64s


@dataclass(frozen=True)
class Tree:
    parents: Int32s
    depths: Int32s
    # For each node, one position at which its string occurs.
    places: Int32s
    # For each position, the deepest node that matches there.
    leaves: Int32s

    def __len__(self) -> int:
        return len(self.parents)

    def inherited(self, chosen: Flags, values: Int32s) -> Int32s:
        """For each node, the value of its deepest chosen ancestor, which may be itself."""
        return suffixes.inherit_downward(self.parents, chosen, values)

    def matches(self, chosen: Flags) -> Int32s:
        return self.inherited(chosen, np.arange(len(self), dtype=np.int32))

    def subtree_totals(self, totals: Int64s) -> Int64s:
        """Each node's count together with all below it: how often its string occurs."""
        summed = totals.copy()
        suffixes.accept_upward(self.parents, summed, 2**62)
        return summed

    def only(self, kept: Flags) -> Tree:
        """Without the other nodes. Their positions pass to the nearest ancestor that is kept."""
        nodes = np.flatnonzero(kept)
        numbers = np.zeros(len(self), np.int32)
        numbers[nodes] = np.arange(len(nodes))
        nearest = self.inherited(kept, numbers)
        parents, leaves = nearest.take(self.parents[nodes]), nearest.take(self.leaves)
        return Tree(parents, self.depths[nodes], self.places[nodes], leaves)
