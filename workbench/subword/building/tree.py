"""A compacted suffix trie as arrays, numbered so that a parent comes before its children."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from workbench.subword.kernels import suffixes
from workbench.subword.kernels.compiler import Flags, Int32s, Int64s
from workbench.subword.stopping import checkpoint
from workbench.subword.threads import map_in_threads, thread_count

_WORTH_A_THREAD = 100_000
# A small part of a second's work.
_SYMBOLS_BETWEEN_CHECKPOINTS = 10_000_000


@dataclass(frozen=True)
class Tree:
    parents: Int32s
    depths: Int32s
    # For each node, one position at which its string occurs.
    places: Int32s
    # For each position, the deepest node that matches there.
    leaves: Int32s

    @staticmethod
    def of_suffixes(
        symbols: Int32s, limits: Int32s, alphabet_size: int, end: int, fewest: int = 0
    ) -> Tree:
        """Each thread builds the branches of a range of first symbols. See `grow_trie`."""
        threads = min(thread_count(), len(symbols) // _WORTH_A_THREAD + 1)
        counts = np.bincount(symbols, minlength=alphabet_size)
        thread_of = ((counts.cumsum() - counts // 2 - 1) * threads // len(symbols)).astype(np.int32)
        threads_at = suffixes.take(thread_of, symbols)
        leaves = np.empty(len(symbols), np.int32)

        def branches(thread: int) -> tuple[Int32s, Int32s, Int32s]:
            order = np.flatnonzero(threads_at == thread).astype(np.int32)
            tally = np.zeros(alphabet_size, np.int32)
            scratch = np.empty_like(order), tally, np.empty_like(tally)
            given = symbols, order, leaves, limits, end, fewest, *scratch
            # This is enough for a compacted trie. Near copies make one that is not far larger.
            nodes = np.empty((2 * len(order) + 1, 3), np.int32)
            stack = np.empty((len(order), 3), np.int32)
            stack[0] = 0, len(order), 0
            count, waiting = 0, 1
            while waiting:
                checkpoint()
                if count == len(nodes):
                    nodes = np.concatenate([nodes, np.empty_like(nodes)])
                count, waiting = suffixes.grow_trie(
                    *given, nodes, count, stack, waiting, _SYMBOLS_BETWEEN_CHECKPOINTS
                )
            parents, depths, places = nodes[:count].T.copy()
            return parents, depths, places

        busy = np.unique(thread_of[counts > 0])
        parts = list(map_in_threads(branches, busy.tolist()))
        # Every part has a root of its own, and only the first keeps it.
        shifts = np.zeros(threads, np.int32)
        shifts[busy[1:]] = np.cumsum([len(parents) - 1 for parents, _, _ in parts[:-1]])
        leaves += suffixes.take(shifts, threads_at)
        for (parents, _, _), shift in zip(parts, shifts[busy], strict=True):
            parents += shift * (parents > 0)
        parents, depths, places = (
            np.concatenate([first, *(column[1:] for column in others)])
            for first, *others in zip(*parts, strict=True)
        )
        return Tree(parents, depths, places, leaves)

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
        parents, leaves = (suffixes.take(nearest, of) for of in (self.parents[nodes], self.leaves))
        return Tree(parents, self.depths[nodes], self.places[nodes], leaves)
