"""Choosing exactly so many entries for the greedy matcher, by adding and dropping in rounds."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from workbench.subword.building.tree import Tree
from workbench.subword.kernels import savings
from workbench.subword.kernels.compiler import Flags, Int32s, Int64s
from workbench.subword.threads import map_in_threads, thread_count

# A candidate's best single saving is partly discounted, since one lucky word says little about
# text that has not been seen.
_PEAK_DISCOUNT = 0.3
# Entries that stand in for each other all look worthless. Dropping a seeded choice among rather
# more of the weakest keeps them from all going at once.
_DROP_SPREAD = 1.4
# Each thread holds a tally of every node.
_MOST_THREADS = 4
_WORTH_A_THREAD = 200_000


@dataclass(frozen=True)
class Schedule:
    rounds: int
    # The share of the entries that the first round and the last round put up for exchange.
    first: float
    last: float


class Refiner:
    def __init__(
        self,
        tree: Tree,
        bounds: Int32s,
        counts: Int64s,
        eligible: Flags,
        repeat_worth: int = savings.FULL_WORTH,
        peak_counts: Int64s | None = None,
    ) -> None:
        """Within one sequence, a node's later savings count `repeat_worth` tenths.

        Where a sequence stands for several equal ones, `peak_counts` has the largest's count.
        """
        self._tree, self._bounds, self._counts = tree, bounds, counts
        self._peak_counts = counts if peak_counts is None else peak_counts
        self._eligible, self._repeat_worth = eligible, repeat_worth
        self._nodes = np.zeros((len(tree), 4), np.int32)
        self._nodes[:, savings.PARENT], self._nodes[:, savings.DEPTH] = tree.parents, tree.depths
        self._longest = int(np.diff(bounds).max(initial=0))
        parts = min(thread_count(), _MOST_THREADS, len(tree.leaves) // _WORTH_A_THREAD + 1)
        self._cuts = np.searchsorted(bounds, np.linspace(0, bounds[-1], parts + 1)).tolist()

    def choose(
        self, start: Flags, wanted: int, schedule: Schedule, report: Callable[[float], None]
    ) -> Flags:
        """The chosen nodes: as many as wanted, or fewer if no more would save anything."""
        chosen = start & self._eligible
        random = np.random.RandomState(0)
        for number, share in enumerate(
            np.geomspace(schedule.first, schedule.last, schedule.rounds)
        ):
            report(number / schedule.rounds)
            self._add(chosen, wanted + int(wanted * share) + 1 - int(chosen.sum()))
            if (excess := int(chosen.sum()) - wanted) > 0:
                self._drop(chosen, excess, random)
        while chosen.sum() < wanted and self._add(chosen, wanted - int(chosen.sum())):
            report(1.0)
        return chosen

    def harmless(self, chosen: Flags) -> Flags:
        """The other nodes that would cost no tokens if they were added."""
        return self._eligible & ~chosen & (self._sweep(savings.appraise, chosen)[0] >= 0)

    def _add(self, chosen: Flags, count: int) -> bool:
        if count <= 0:
            return False
        worth = self._worth(savings.appraise, chosen) * (self._eligible & ~chosen)
        votes = self._worth(savings.elect, chosen, worth)
        best = _lowest(-votes, np.flatnonzero(votes > 0), count)
        chosen[best] = True
        return bool(len(best))

    def _drop(self, chosen: Flags, count: int, random: np.random.RandomState) -> None:
        # Candidates have no bearing on what entries save, and a tree without them fits the cache.
        kept = chosen | (self._tree.depths <= 1)
        staying, tree = chosen[kept], self._tree.only(kept)
        entries = Refiner(
            tree, self._bounds, self._counts, staying, self._repeat_worth, self._peak_counts
        )
        weakest = entries._weakest(staying, int(count // 2 * _DROP_SPREAD))
        staying[random.permutation(weakest)[: count // 2]] = False
        staying[entries._weakest(staying, count - count // 2)] = False
        chosen[kept] = staying

    def _weakest(self, chosen: Flags, count: int) -> Int64s:
        return _lowest(self._worth(savings.appraise, chosen), np.flatnonzero(chosen), count)

    def _worth(self, sweep: Callable[..., Int64s], chosen: Flags, *extra: Any) -> Int64s:
        saved, peak = self._sweep(sweep, chosen, *extra)
        return saved - (peak * _PEAK_DISCOUNT).astype(np.int64)

    def _sweep(
        self, sweep: Callable[..., Int64s], chosen: Flags, *extra: Any
    ) -> tuple[Int64s, Int64s]:
        tree, nodes = self._tree, self._nodes
        steps = tree.inherited(chosen | (tree.depths == 1), tree.depths)
        nodes[:, savings.STEP], nodes[:, savings.FALLBACK_STEP] = steps, steps.take(tree.parents)

        def part(cut: tuple[int, int]) -> Int64s:
            own = slice(*cut)
            sequences = self._bounds[cut[0] : cut[1] + 1], self._counts[own], self._peak_counts[own]
            costs = np.empty(self._longest + 1, np.int32)
            return sweep(*sequences, tree.leaves, nodes, self._repeat_worth, costs, *extra)

        saved, peak = np.zeros((2, len(tree)), np.int64)
        for tally in map_in_threads(part, pairwise(self._cuts)):
            saved += tally[:, savings.SAVED]
            np.maximum(peak, tally[:, savings.PEAK], out=peak)
        return saved, peak


def _lowest(values: Int64s, among: Int64s, count: int) -> Int64s:
    """A stable sort, since how a partition breaks ties depends on the processor."""
    return among[np.argsort(values[among], kind="stable")[:count]]
