"""How many tokens each node of a suffix trie saves as an entry, under greedy matching.

Going backward through a sequence gives the tokens needed from every position to its end. A longer
or shorter match at a piece's start then has an exact worth: a difference of two such costs.

Bounds: a tally has a row for each node. `costs` must be one longer than the longest sequence; no
node's string runs past the end of a sequence, so no position plus a depth does.
"""

import numpy as np

from workbench.subword.kernels.compiler import Int32s, Int64s, kernel

# The columns of `nodes`. They share a row because sweeps visit nodes at random.
PARENT, DEPTH, STEP, FALLBACK_STEP = range(4)
# The columns of a tally: all that a node saves, the most in one place, and where it was last seen.
SAVED, PEAK, _SEEN_IN = range(3)
# Savings are counted in tenths, so that sums are whole and the same in any order.
FULL_WORTH = 10


@kernel
def _cost_to_end(leaves: Int32s, nodes: Int32s, costs: Int32s) -> None:
    for position in range(len(leaves)):
        costs[position] = nodes[np.uint32(leaves[position]), STEP]
    costs[len(leaves)] = 0
    for position in range(len(leaves) - 1, -1, -1):
        costs[position] = 1 + costs[np.uint32(position + costs[position])]


@kernel
def _credit(
    tally: Int64s, node: int, sequence: int, saved: int, count: int, peak: int, repeat_worth: int
) -> None:
    row = np.uint32(node)
    saved *= repeat_worth if tally[row, _SEEN_IN] == sequence + 1 else FULL_WORTH
    tally[row, _SEEN_IN] = sequence + 1
    tally[row, SAVED] += saved * count
    tally[row, PEAK] = max(tally[row, PEAK], saved * peak)


@kernel
def appraise(
    bounds: Int32s,
    counts: Int64s,
    peak_counts: Int64s,
    leaves: Int32s,
    nodes: Int32s,
    repeat_worth: int,
    costs: Int32s,
) -> Int64s:
    """What each entry saves, and what each other node would save if it alone were added."""
    tally = np.zeros((len(nodes), 3), np.int64)
    for sequence in range(len(counts)):
        own = leaves[bounds[sequence] : bounds[sequence + 1]]
        count, peak = counts[sequence], peak_counts[sequence]
        _cost_to_end(own, nodes, costs)
        position = 0
        while position < len(own):
            node = np.uint32(own[position])
            step, cost = nodes[node, STEP], costs[position]
            while nodes[node, DEPTH] > step:
                saved = cost - 1 - costs[position + nodes[node, DEPTH]]
                _credit(tally, int(node), sequence, saved, count, peak, repeat_worth)
                node = np.uint32(nodes[node, PARENT])
            if step > 1:
                saved = 1 + costs[position + nodes[node, FALLBACK_STEP]] - cost
                _credit(tally, int(node), sequence, saved, count, peak, repeat_worth)
            position += step
    return tally


@kernel
def elect(
    bounds: Int32s,
    counts: Int64s,
    peak_counts: Int64s,
    leaves: Int32s,
    nodes: Int32s,
    repeat_worth: int,
    costs: Int32s,
    worth: Int64s,
) -> Int64s:
    """As `appraise` for nodes not yet entries, but of overlapping ones only the worthiest gains.

    Otherwise all the candidates that would mend the same word would be added together.
    """
    tally = np.zeros((len(nodes), 3), np.int64)
    for sequence in range(len(counts)):
        own = leaves[bounds[sequence] : bounds[sequence + 1]]
        count, peak = counts[sequence], peak_counts[sequence]
        _cost_to_end(own, nodes, costs)
        position = best = best_saves = best_ends = 0
        while position < len(own):
            node = np.uint32(own[position])
            step = nodes[node, STEP]
            while nodes[node, DEPTH] > step:
                if worth[node] > 0:
                    end = position + nodes[node, DEPTH]
                    saved = costs[position] - 1 - costs[end]
                    if saved < 0:
                        tally[node, SAVED] += saved * count * FULL_WORTH
                    elif saved > 0 and worth[node] > worth[best]:
                        best, best_saves, best_ends = int(node), saved, end
                node = np.uint32(nodes[node, PARENT])
            position += step
            if best and position >= best_ends:
                _credit(tally, best, sequence, best_saves, count, peak, repeat_worth)
                best = 0
    return tally
