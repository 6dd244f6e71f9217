"""A vocabulary's entries as a double-array trie, and greedy longest matching with it.

A node is a cell. Its child for a symbol is the cell at its base plus the symbol's rank, if that
cell names it as the parent. Nodes are placed in the order of their entries, so the common ones
lie together, and the whole is small enough for the processor's cache.
"""

import numpy as np

from workbench.subword.kernels.compiler import Int32s, Int64s, bare_kernel, kernel, step
from workbench.subword.kernels.suffixes import take

# Each code point's rank, the cells, and the id of the entry that ends at each cell.
Trie = tuple[Int32s, Int32s, Int32s]
# The columns of a cell. The base is doubled, and is odd where an entry ends.
_PARENT, _BASE = range(2)
# The columns of a node before it is placed.
_RANK, _FIRST_CHILD, _SIBLING, _ID, _CELL = range(5)
_MIX = np.uint64(0x9E3779B97F4A7C15)
# A search for a base goes back this far from the last one found, which keeps building linear.
_LOOK_BACK = 16


@kernel
def _linked_nodes(symbols: Int32s, bounds: Int32s, ids: Int32s, ranks: Int32s) -> Int32s:
    """The trie with lists of children, parents first. It also ranks the symbols, from 1.

    Bounds: `ranks` must have a zero for every symbol. A symbol adds a node at most, and the slots
    outnumber them.
    """
    nodes, parents = np.empty((len(symbols) + 1, 5), np.int32), np.empty(len(symbols) + 1, np.int32)
    bits = 4
    while 1 << bits < len(symbols) * 5 // 4 + 1:
        bits += 1
    slots = np.zeros(1 << bits, np.int32)
    nodes[0, _FIRST_CHILD], nodes[0, _ID], nodes[0, _CELL] = 0, -1, 0
    count, ranked = 1, 0
    for entry in range(len(ids)):
        node = 0
        for position in range(bounds[entry], bounds[entry + 1]):
            if not ranks[symbols[position]]:
                ranks[symbols[position]] = ranked = ranked + 1
            rank = ranks[symbols[position]]
            slot = int(np.int64(np.uint64(node << 21 | rank) * _MIX >> np.uint64(64 - bits)))
            while slots[slot] and (
                parents[slots[slot]] != node or nodes[slots[slot], _RANK] != rank
            ):
                slot = slot + 1 & len(slots) - 1
            if not slots[slot]:
                nodes[count, _RANK], nodes[count, _FIRST_CHILD], nodes[count, _ID] = rank, 0, -1
                nodes[count, _SIBLING], parents[count] = nodes[node, _FIRST_CHILD], node
                slots[slot] = nodes[node, _FIRST_CHILD] = count
                count += 1
            node = slots[slot]
        nodes[node, _ID] = ids[entry]
    return nodes[:count]


@bare_kernel
def _place(nodes: Int32s, alphabet: int, cells: Int32s, cell_ids: Int32s) -> bool:
    """Whether the cells, which must all be -1, were enough.

    Bounds: each base is checked to leave room for every rank, and so is the first free cell.
    """
    free, last = alphabet + 1, 0
    for node in range(len(nodes)):
        cell, first, base = nodes[node, _CELL], nodes[node, _FIRST_CHILD], 0
        if first:
            while free < len(cells) and cells[free, _PARENT] >= 0:
                free += 1
            base, several = free - nodes[first, _RANK], nodes[first, _SIBLING] != 0
            base = max(base, last - _LOOK_BACK) if several else base
            child = first
            while child and base + alphabet < len(cells):
                taken = cells[base + nodes[child, _RANK], _PARENT] >= 0
                base, child = base + taken, first if taken else nodes[child, _SIBLING]
            if child:
                return False
            last, child = max(base, last) if several else last, first
            while child:
                nodes[child, _CELL] = base + nodes[child, _RANK]
                cells[nodes[child, _CELL], _PARENT] = cell
                child = nodes[child, _SIBLING]
        cells[cell, _BASE], cell_ids[cell] = 2 * base + (nodes[node, _ID] >= 0), nodes[node, _ID]
    return True


def index_entries(symbols: Int32s, bounds: Int32s, ids: Int32s) -> Trie:
    # The last rank, 0, is that of every higher code point too. No node has such a child.
    ranks = np.zeros(int(symbols.max(initial=0)) + 2, np.int32)
    nodes = _linked_nodes(symbols, bounds, ids, ranks)
    alphabet = int(ranks.max())
    size = 2 * (len(nodes) + alphabet)
    while True:
        cells, cell_ids = np.full((size, 2), -1, np.int32), np.empty(size, np.int32)
        if _place(nodes, alphabet, cells, cell_ids):
            return ranks, cells, cell_ids
        size *= 2


@step
def _walk(text: Int32s, start: int, end: int, cells: Int32s, node: int) -> tuple[int, int, int]:
    """Follow ranks down from a node: the node reached, or -1 if they leave the trie, and then the
    last entry on the way, or 0, and where it ends. Any base plus any rank is a cell.
    """
    best, after, position = 0, start, start
    base = cells[np.uint64(node), _BASE]
    while position < end:
        child = (base >> 1) + text[np.uint64(position)]
        if cells[np.uint64(child), _PARENT] != node:
            node = -1
            break
        node, base = child, cells[np.uint64(child), _BASE]
        position += 1
        if base & 1:
            best, after = node, position
    return node, best, after


@kernel
def _ranked(symbols: Int32s, ranks: Int32s) -> Int32s:
    """Bounds: one value is written for each symbol, and the index of its rank is clipped."""
    text = np.empty(len(symbols), np.int32)
    for position in range(len(symbols)):
        text[position] = ranks[np.uint64(min(symbols[position], len(ranks) - 1))]
    return text


def match_words(symbols: Int32s, bounds: Int32s, trie: Trie) -> tuple[Int32s, Int32s, Int32s]:
    """Each piece's id and its end in `symbols`, and each word's bounds among the pieces.

    A word on which matching gets stuck has no pieces.
    """
    ranks, cells, cell_ids = trie
    ids, ends, piece_bounds = np.empty_like(symbols), np.empty_like(symbols), np.zeros_like(bounds)
    _match_words(_ranked(symbols, ranks), bounds, cells, cell_ids, ids, ends, piece_bounds)
    return ids[: piece_bounds[-1]], ends[: piece_bounds[-1]], piece_bounds


@bare_kernel
def _match_words(
    text: Int32s,
    bounds: Int32s,
    cells: Int32s,
    cell_ids: Int32s,
    ids: Int32s,
    ends: Int32s,
    piece_bounds: Int32s,
) -> None:
    """Bounds: a piece takes a symbol or more."""
    pieces = 0
    for word in range(len(bounds) - 1):
        start, end = bounds[word], bounds[word + 1]
        while start < end:
            _, best, start = _walk(text, start, end, cells, 0)
            if not best:
                pieces = piece_bounds[word]
                break
            ids[np.uint64(pieces)], ends[np.uint64(pieces)] = cell_ids[np.uint64(best)], start
            pieces += 1
        piece_bounds[word + 1] = pieces


def match_rows(
    symbols: Int32s, bounds: Int32s, numbers: Int32s, rows: Int64s, trie: Trie
) -> tuple[Int32s, Int64s] | None:
    """Match each row's words run together, given as for `spread`: the ids, and the rows' offsets.

    Returns None if matching gets stuck.
    """
    ranks, cells, cell_ids = trie
    ids = np.empty(take(np.diff(bounds), numbers).sum(dtype=np.int64), np.int32)
    offsets, words = np.zeros_like(rows), np.empty((len(bounds) - 1, 5), np.int32)
    text = _ranked(symbols, ranks)
    if not _match_rows(text, bounds, numbers, rows, cells, cell_ids, words, ids, offsets):
        return None
    return ids[: offsets[-1]].copy(), offsets


@bare_kernel
def _match_rows(
    text: Int32s,
    bounds: Int32s,
    numbers: Int32s,
    rows: Int64s,
    cells: Int32s,
    cell_ids: Int32s,
    words: Int32s,
    ids: Int32s,
    offsets: Int64s,
) -> bool:
    """Most pieces begin where a word does, so each distinct word is walked from the root once.

    Bounds: `words` has a row for each distinct word, and `ids` one for each symbol of the rows.
    """
    for word in range(len(words)):
        start, end = bounds[word], bounds[word + 1]
        words[word, 0], words[word, 1] = start, end
        words[word, 2], words[word, 3], words[word, 4] = _walk(text, start, end, cells, 0)
    pieces = 0
    for row in range(len(rows) - 1):
        word, last, start = rows[row], rows[row + 1], -1
        while word < last:
            own = np.uint32(numbers[np.uint64(word)])
            end = words[own, 1]
            if start < 0:
                node, best, start = words[own, 2], words[own, 3], words[own, 4]
            else:
                node, best, start = _walk(text, start, end, cells, 0)
            ahead = word + 1
            while node >= 0 and ahead < last:
                own = np.uint32(numbers[np.uint64(ahead)])
                node, found, after = _walk(text, words[own, 0], words[own, 1], cells, node)
                if found:
                    best, start, word, end = found, after, ahead, words[own, 1]
                ahead += 1
            if not best:
                return False
            ids[np.uint64(pieces)] = cell_ids[np.uint64(best)]
            pieces += 1
            if start == end:
                word, start = word + 1, -1
        offsets[row + 1] = pieces
    return True
