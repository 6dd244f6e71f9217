"""How many tokens each node of a suffix trie saves as an entry, under greedy matching.

Going backward through a sequence gives the tokens needed from every position to its end. A longer
or shorter match at a piece's start then has an exact worth: a difference of two such costs.

The sequences are taken end to end, which changes no difference, as no piece spans two of them.

Bounds: a tally has a row for each node. `bounds` rise strictly from 0 to the length of `leaves`.
No node's string runs past the end of a sequence, so no position plus a depth passes the `costs`.
"""

import numpy as np

from workbench.subword.kernels.compiler import Int32s, Int64s, bare_kernel, step
from workbench.subword.kernels.memory import prefetch

# The columns of `nodes`. They share a row because sweeps visit nodes at random.
PARENT, DEPTH, STEP, FALLBACK_STEP = range(4)
# The columns of a tally: all that a node saves, the most in one place, and where it was last seen.
SAVED, PEAK, _SEEN_IN = range(3)
# Savings are counted in tenths, so that sums are whole and the same in any order.
FULL_WORTH = 10
# A node is fetched this many pieces ahead of its use.
_AHEAD = 12


@bare_kernel
def cut_pieces(leaves: Int32s, steps: Int32s, costs: Int32s, starts: Int32s) -> int:
    """Write the cost from each position and where each piece starts, and count the pieces.

    Bounds: `costs` must be one longer than `leaves`, and `starts` as long. Every step is 1 or more.
    """
    size = len(leaves)
    for position in range(size):
        starts[position] = steps[np.uint32(leaves[position])]
    costs[size] = 0
    for back in range(size):
        at = np.uint64(size - 1 - back)
        costs[at] = 1 + costs[at + np.uint32(starts[at])]
    position = 0
    # A piece's number is never above its position, so no step is overwritten before it is read.
    for piece in range(costs[0]):
        length = starts[np.uint64(position)]
        starts[np.uint64(piece)] = position
        position += length
    return int(costs[0])


@step
def _credit(
    tally: Int64s, node: int, sequence: int, saved: int, count: int, peak: int, repeat_worth: int
) -> None:
    row = np.uint32(node)
    saved *= repeat_worth if tally[row, _SEEN_IN] == sequence + 1 else FULL_WORTH
    tally[row, _SEEN_IN] = sequence + 1
    tally[row, SAVED] += saved * count
    tally[row, PEAK] = max(tally[row, PEAK], saved * peak)


@step
def _leaf_ahead(leaves: Int32s, starts: Int32s, piece: int) -> int:
    return int(leaves[np.uint32(starts[np.uint64(min(piece + _AHEAD, len(starts) - 1))])])


@bare_kernel
def appraise(
    bounds: Int32s,
    counts: Int64s,
    peak_counts: Int64s,
    leaves: Int32s,
    costs: Int32s,
    starts: Int32s,
    nodes: Int32s,
    repeat_worth: int,
    tally: Int64s,
    of_entries: bool,
) -> None:
    """Tally what each entry saves, or else what each other node would if it alone were added."""
    sequence = 0
    for piece in range(len(starts)):
        ahead = _leaf_ahead(leaves, starts, piece)
        prefetch(nodes, 4 * ahead)
        prefetch(tally, 3 * ahead)
        position = np.uint32(starts[piece])
        sequence += position >= bounds[np.uint64(sequence + 1)]
        count, peak = counts[np.uint64(sequence)], peak_counts[np.uint64(sequence)]
        node = np.uint32(leaves[position])
        length, cost = nodes[node, STEP], costs[position]
        while nodes[node, DEPTH] > length:
            if not of_entries:
                saved = cost - 1 - costs[position + np.uint32(nodes[node, DEPTH])]
                _credit(tally, int(node), sequence, saved, count, peak, repeat_worth)
            node = np.uint32(nodes[node, PARENT])
        if of_entries:
            saved = 1 + costs[position + np.uint32(nodes[node, FALLBACK_STEP])] - cost
            _credit(tally, int(node), sequence, saved * (length > 1), count, peak, repeat_worth)


@bare_kernel
def elect(
    bounds: Int32s,
    counts: Int64s,
    peak_counts: Int64s,
    leaves: Int32s,
    costs: Int32s,
    starts: Int32s,
    nodes: Int32s,
    repeat_worth: int,
    tally: Int64s,
    worth: Int64s,
) -> None:
    """As `appraise` for nodes not yet entries, but of overlapping ones only the worthiest gains.

    Otherwise all the candidates that would mend the same word would be added together.
    """
    sequence = best = best_saves = best_ends = 0
    for piece in range(len(starts)):
        ahead = _leaf_ahead(leaves, starts, piece)
        prefetch(nodes, 4 * ahead)
        prefetch(worth, ahead)
        position = np.uint32(starts[piece])
        sequence += position >= bounds[np.uint64(sequence + 1)]
        count, peak = counts[np.uint64(sequence)], peak_counts[np.uint64(sequence)]
        node = np.uint32(leaves[position])
        length = nodes[node, STEP]
        while nodes[node, DEPTH] > length:
            if worth[node] > 0:
                end = np.int64(position) + nodes[node, DEPTH]
                saved = costs[position] - 1 - costs[np.uint64(end)]
                if saved < 0:
                    tally[node, SAVED] += saved * count * FULL_WORTH
                elif saved > 0 and worth[node] > worth[np.uint64(best)]:
                    best, best_saves, best_ends = int(node), saved, int(end)
            node = np.uint32(nodes[node, PARENT])
        if (best > 0) & (np.int64(position) + length >= best_ends):
            _credit(tally, best, sequence, best_saves, count, peak, repeat_worth)
            best = 0


@bare_kernel
def add_up(tallies: Int64s, peak_discount: float, worth: Int64s) -> None:
    """Write each node's worth, and clear the tallies. Bounds: each has a row for each `worth`."""
    for node in range(len(worth)):
        saved = peak = 0
        for part in range(len(tallies)):
            saved += tallies[part, node, SAVED]
            peak = max(peak, tallies[part, node, PEAK])
            tallies[part, node, SAVED] = tallies[part, node, PEAK] = 0
            tallies[part, node, _SEEN_IN] = 0
        worth[node] = saved - int(peak * peak_discount)
