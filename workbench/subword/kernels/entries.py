"""BPE's merges and WordPiece's longest match, as the tokenizers library runs them.

Both take the words numbered from `first` to `last` in a memo. They add a row to `pieces` for each
piece (its id, and its span in the word's characters), and say in `piece_bounds` where they end.
"""

import numpy as np

from workbench.subword.kernels.compiler import Bytes, Int32s, Int64s, kernel, step

_MIX = np.uint64(0x9E3779B97F4A7C15)
_NO_MERGE = 1 << 62
_LOW_HALF = 0xFFFFFFFF


@step
def character_at(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that begins here, and its end."""
    point, size = np.int64(data[at]), 1
    if point >= 0x80:
        size = 2 + int(point >= 0xE0) + int(point >= 0xF0)
        point &= 0x7F >> size
        for position in range(at + 1, at + size):
            point = point << 6 | data[position] & 0x3F
    return int(point), at + size


@step
def _key(left: int, right: int) -> int:
    return np.int64(left) + 2 << 32 | right  # type: ignore[return-value]


@step
def _slot(keys: Int64s, key: int) -> int:
    """Where a key is, or the empty slot where it would go."""
    mask = len(keys) - 1
    slot = int(np.int64(np.uint64(key) * _MIX >> np.uint64(36))) & mask
    while keys[np.uint64(slot)] != key and keys[np.uint64(slot)] != 0:
        slot = slot + 1 & mask
    return slot


@kernel
def build_trie(
    symbols: Int32s, bounds: Int64s, values: Int32s, edges: Int64s, ids: Int32s
) -> Int64s:
    """Fill a table of edges, and give each entry's node: its last edge's slot, or -1 for the root.

    Bounds: `edges` and `ids` have a power of two of slots, more than there are symbols.
    """
    nodes = np.empty(len(values), np.int64)
    for entry in range(len(values)):
        node = -1
        for position in range(bounds[entry], bounds[entry + 1]):
            edge = _key(node, symbols[position])
            node = _slot(edges, edge)
            edges[node] = edge
        nodes[entry] = node
        if node >= 0:
            ids[node] = values[entry]
    return nodes


@step
def longest_entry(
    symbols: Bytes | Int32s, start: int, end: int, edges: Int64s, ids: Int32s, node: int
) -> tuple[int, int]:
    """The id and end of the longest entry below a node, or -1 and `start`."""
    found, found_end = -1, np.int64(start)
    for position in range(start, end):
        node = _slot(edges, _key(node, symbols[position]))
        if edges[node] == 0:
            break
        if ids[node] != -1:
            found, found_end = ids[node], np.int64(position + 1)
    return found, int(found_end)


@kernel
def rank_merges(merges: Int32s, pairs: Int64s, ranks: Int32s) -> None:
    """Bounds: `pairs` and `ranks` have a power of two of slots, more than there are merges."""
    for rank in range(len(merges)):
        pair = _key(merges[rank, 0], merges[rank, 1])
        slot = _slot(pairs, pair)
        pairs[slot], ranks[slot] = pair, rank


@step
def _priority(pairs: Int64s, ranks: Int32s, left: int, right: int, place: int) -> int:
    slot = np.uint64(_slot(pairs, _key(left, right)))
    return _NO_MERGE if pairs[slot] == 0 else int(np.int64(ranks[slot]) << 32 | place)


@step
def _set_leaf(tree: Int64s, leaf: int, value: int) -> None:
    tree[np.uint64(leaf)] = value
    while leaf > 1:
        value = min(value, tree[np.uint64(leaf ^ 1)])
        leaf >>= 1
        tree[np.uint64(leaf)] = value


@kernel
def merge_pairs(
    words: tuple[Bytes, Int32s, Int32s, Int32s],
    first: int,
    last: int,
    whole: tuple[Int64s, Int32s],
    model: tuple[Int32s, Int32s, Int64s, Int32s],
) -> None:
    """Join the pair of lowest rank, and of those the leftmost, until none is left.

    A tree of minima finds it, so that a word of a megabyte takes no quadratic time.

    Bounds: a piece takes a byte or more. The scratch arrays are sized by the longest word.
    """
    text, bounds, pieces, piece_bounds = words
    edges, whole_ids = whole
    byte_ids, merges, pairs, ranks = model
    longest = 1
    for word in range(first, last):
        longest = max(longest, bounds[word + 1] - bounds[word])
    ids, tree = np.empty(longest, np.int32), np.empty(2 * longest, np.int64)
    before, after = np.empty(longest + 1, np.int32), np.empty(longest, np.int32)
    count = piece_bounds[first]
    for word in range(first, last):
        start, size = bounds[word], bounds[word + 1] - bounds[word]
        ids[0], end = longest_entry(text, start, start + size, edges, whole_ids, -1)
        after[0], tree[1] = size, _NO_MERGE
        if end < start + size:
            for at in range(size):
                ids[at], before[at], after[at] = byte_ids[text[start + at]], at - 1, at + 1
            for at in range(size - 1):
                tree[size + at] = _priority(pairs, ranks, ids[at], ids[at + 1], at)
            tree[2 * size - 1] = _NO_MERGE
            for node in range(size - 1, 0, -1):
                tree[node] = min(tree[2 * node], tree[2 * node + 1])
        while tree[1] != _NO_MERGE:
            at = tree[1] & _LOW_HALF
            gone = after[at]
            left, right = before[at], after[gone]
            ids[at], after[at], before[right] = merges[tree[1] >> 32, 2], right, at
            _set_leaf(tree, size + gone, _NO_MERGE)
            own = _priority(pairs, ranks, ids[at], ids[right], at) if right < size else _NO_MERGE
            _set_leaf(tree, size + at, own)
            if left >= 0:
                _set_leaf(tree, size + left, _priority(pairs, ranks, ids[left], ids[at], left))
        at = begun = 0
        while at < size:
            pieces[count, 0] = ids[at]
            pieces[count, 1] = begun - int(text[start + at] & 0xC0 == 0x80)
            for position in range(start + at, start + after[at]):
                begun += int(text[position] & 0xC0 != 0x80)
            pieces[count, 2] = begun
            count += 1
            at = after[at]
        piece_bounds[word + 1] = count


@kernel
def match_word_pieces(
    words: tuple[Bytes, Int32s, Int32s, Int32s],
    first: int,
    last: int,
    whole: tuple[Int64s, Int32s],
    model: tuple[Int32s, Int64s, Int32s, int, int, int],
) -> None:
    """Normalise each word by `forms`, and take the longest entry in turn, or else it is unknown.

    Bounds: a form is no longer than its character's UTF-8, and a piece takes a symbol or more.
    """
    text, bounds, pieces, piece_bounds = words
    whole_edges, whole_ids = whole
    forms, edges, ids, after_prefix, unknown, longest_word = model
    symbols = np.empty(bounds[last] - bounds[first], np.int32)
    sources = np.empty(len(symbols), np.int32)
    count = piece_bounds[first]
    for word in range(first, last):
        at, word_end = int(np.int64(bounds[word])), bounds[word + 1]
        added, added_end = longest_entry(text, at, word_end, whole_edges, whole_ids, -1)
        size = characters = 0
        while at < word_end:
            point, at = character_at(text, at)
            for index in range(forms.shape[1]):
                if forms[point, index]:
                    symbols[size], sources[size] = forms[point, index], characters
                    size += 1
            characters += 1
        if added_end == word_end:
            pieces[count, 0], pieces[count, 1], pieces[count, 2] = added, 0, characters
            count, size = count + 1, 0
        start = 0
        while start < size:
            node = after_prefix if start else -1
            found, end = longest_entry(symbols, start, size, edges, ids, node)
            if found < 0 or size > longest_word:
                count, found, start, end = piece_bounds[word], unknown, 0, size
            pieces[count, 0], pieces[count, 1] = found, sources[start]
            pieces[count, 2] = sources[end - 1] + 1
            count, start = count + 1, end
        piece_bounds[word + 1] = count
