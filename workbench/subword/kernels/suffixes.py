"""The compacted trie of all suffixes of the escaped words, and the sweeps of a building pass.

Nodes are numbered depth first with children in order, so a parent comes before its children and
the numbers sort as the strings do. Node 0 is the root.

Bounds: the sweeps write one value for each node, at a node's number, its parent's or a leaf's.
"""

import numpy as np

from workbench.subword.kernels.compiler import Flags, Int32s, Int64s, bare_kernel, kernel, step

# The columns of a growing trie's nodes.
PARENT, DEPTH, PLACE = range(3)


@step
def _sort_few(values: Int32s, count: int) -> None:
    """Shell sort, since NumPy's sort takes seconds to compile and allocates on every call."""
    gap = count
    while gap > 1:
        gap = 1 if gap < 12 else gap // 3 | 1
        for index in range(gap, count):
            value, at = values[index], index
            while at >= gap and values[at - gap] > value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value


@step
def _shared_depth(symbols: Int32s, group: Int32s, depth: int, deepest: int, word_end: int) -> int:
    """How far a group of suffixes that agree to `depth` go on agreeing."""
    first = group[0]
    while depth < deepest and symbols[first + depth - 1] != word_end:
        for other in group[1:]:
            if symbols[other + depth] != symbols[first + depth]:
                return depth
        depth += 1
    return depth


@bare_kernel
def grow_trie(
    symbols: Int32s,
    order: Int32s,
    leaves: Int32s,
    limits: Int32s,
    word_end: int,
    fewest: int,
    scratch: Int32s,
    tally: Int32s,
    present: Int32s,
    nodes: Int32s,
    count: int,
    stack: Int32s,
    waiting: int,
    budget: int,
) -> tuple[int, int]:
    """Radix-sort the suffixes at the positions `order`, making a node wherever they part.

    A suffix is cut at its limit, which must follow from its symbols alone. With a `fewest` above
    0 the trie is not compacted: every string that starts at so many positions has its node.

    It notes the suffixes' `leaves`, and adds rows to the first `count` of `nodes`: the parent, the
    depth and one position where the string occurs. `stack` has the `waiting` groups that lack
    their node: a stretch of `order`, and the parent. It returns both figures once nothing waits,
    `nodes` is full or about `budget` symbols have been read, and can be called again to go on.

    Bounds: `nodes` is checked. Waiting groups are disjoint and not empty, so `stack` needs a row
    for each of `order`. `scratch` holds one group, so it is as long. `tally`, which is zero, and
    `present` have a value for each symbol of the alphabet. No read passes a `word_end`, which the
    last symbol must be.
    """
    while waiting and count < len(nodes) and budget > 0:
        waiting -= 1
        low, high, parent = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        group = order[low:high]
        depth = nodes[parent, DEPTH] + 1 if count else 0
        # Every single character keeps a node, since each is an entry.
        if depth > 1:
            if depth > limits[group[0]] or len(group) < fewest:
                for position in group:
                    leaves[position] = parent
                continue
            if not fewest:
                depth = _shared_depth(symbols, group, depth, limits[group[0]], word_end)
        node = count
        count += 1
        nodes[node, PARENT], nodes[node, DEPTH], nodes[node, PLACE] = parent, depth, group[0]
        budget -= len(group) * (1 + depth - nodes[parent, DEPTH])
        if depth > 0 and symbols[group[0] + depth - 1] == word_end:
            for position in group:
                leaves[position] = node
            continue
        kinds = 0
        for index in range(len(group)):
            scratch[index] = group[index]
            symbol = np.uint32(symbols[np.uint64(group[index] + depth)])
            if tally[symbol] == 0:
                present[kinds] = symbol
                kinds += 1
            tally[symbol] += 1
        _sort_few(present, kinds)
        end = high
        for kind in range(kinds - 1, -1, -1):
            start = end - tally[present[kind]]
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = start, end, node
            waiting += 1
            tally[present[kind]] = end = start
        for position in scratch[: len(group)]:
            symbol = np.uint32(symbols[np.uint64(position + depth)])
            order[np.uint32(tally[symbol])] = position
            tally[symbol] += 1
        for kind in range(kinds):
            tally[present[kind]] = 0
    return count, waiting


@kernel
def mark_reserved(symbols: Int32s, bounds: Int32s, token: Int32s, marks: Int32s, mark: int) -> None:
    """Put `mark` at each position from which the rest of a word is the escaped token.

    Bounds: `marks` is as long as `symbols`, and a start lies within its word.
    """
    for word in range(len(bounds) - 1):
        start = bounds[word + 1] - len(token)
        if start >= bounds[word]:
            same = 0
            while same < len(token) and symbols[start + same] == token[same]:
                same += 1
            if same == len(token):
                marks[start] = mark


@kernel
def count_piece_starts(bounds: Int32s, counts: Int64s, leaves: Int32s, steps: Int32s) -> Int64s:
    """Add each word's count at the leaf of each piece's start. `steps` is the match for a leaf."""
    totals = np.zeros(len(steps), np.int64)
    for word in range(len(counts)):
        position, end = bounds[word], bounds[word + 1]
        while position < end:
            leaf = np.uint32(leaves[np.uint32(position)])
            totals[leaf] += counts[word]
            position += steps[leaf]
    return totals


@kernel
def accept_upward(parents: Int32s, totals: Int64s, threshold: int) -> Flags:
    """Accept each node that reaches the threshold. The others hand their count to their parent."""
    accepted = np.zeros(len(parents), np.bool_)
    for node in range(len(parents) - 1, 0, -1):
        parent = np.uint32(parents[node])
        accepted[node] = (totals[node] >= threshold) | (parent == 0)
        totals[parent] += 0 if accepted[node] else totals[node]
    return accepted


@kernel
def inherit_downward(parents: Int32s, accepted: Flags, values: Int32s) -> Int32s:
    """For each node, the value of its deepest accepted ancestor, which may be itself."""
    inherited = np.zeros(len(parents), np.int32)
    for node in range(1, len(parents)):
        inherited[node] = values[node] if accepted[node] else inherited[np.uint32(parents[node])]
    return inherited


@kernel
def take(values: Int32s, indices: Int32s) -> Int32s:
    """NumPy's own first copies the indices to 64 bits. Bounds: they must lie within `values`."""
    taken = np.empty(len(indices), np.int32)
    for at in range(len(indices)):
        taken[at] = values[np.uint32(indices[at])]
    return taken
