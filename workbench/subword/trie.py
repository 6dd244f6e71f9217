"""Building a vocabulary at any threshold from one suffix trie of the corpus's words.

tensor2tensor recounts every substring in each pass. A substring's count is the sum over the
suffixes that begin with it, so here a pass is three sweeps over arrays. Only the lower end of an
edge can be accepted, since it leaves nothing for the prefixes on that edge, so compacting the trie
loses nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.subword.counting import WordCounts, alphabet_table, code_points
from workbench.subword.escapes import ESCAPE_CHARACTERS, WORD_END, escape_word
from workbench.subword.kernels import suffixes
from workbench.subword.kernels.compiler import Flags, Int32s, Int64s

PASSES = 4


@dataclass(frozen=True)
class Selection:
    """What a pass accepted, with each node's count and the length of its longest match."""

    accepted: Flags
    totals: Int64s
    steps: Int32s


class SuffixTrie:
    def __init__(self, counted: WordCounts, reserved: Sequence[str], longest: int) -> None:
        """`longest` is the most characters that an entry may have, unless it is reserved."""
        table = alphabet_table([*ESCAPE_CHARACTERS, *reserved])
        table[counted.words.points] = True
        table[ord("\n")] = False
        points = np.flatnonzero(table)
        self.alphabet = [chr(point) for point in points.tolist()]
        self.reserved = [escape_word(token, set(self.alphabet)) for token in reserved]
        self._counts = counted.counts
        self._points, self._bounds, _ = counted.words.escaped(table)
        ranks = np.zeros(points[-1] + 1, np.int32)
        ranks[points] = np.arange(len(points))
        self._parents, self._depths, self._places, self._leaves = suffixes.build_trie(
            ranks[self._points], len(points), int(ranks[ord(WORD_END)]), min(longest, 2**31 - 1)
        )
        self._characters = np.count_nonzero(self._depths == 1)
        self._add_reserved_leaves()
        # The first pass matches single characters, so it counts the same at every threshold.
        self._first_totals = self._count(np.ones(len(self._parents), np.int32))

    @property
    def floor(self) -> int:
        """The size of the smallest vocabulary: the reserved tokens and the alphabet."""
        return len(self.reserved) + len(self.alphabet)

    def select(self, threshold: int) -> Selection:
        selection = self._accept(self._first_totals.copy(), threshold)
        for _ in range(PASSES - 1):
            selection = self._accept(self._count(selection.steps), threshold)
        return selection

    def size(self, selection: Selection) -> int:
        return self.floor + int(np.count_nonzero(selection.accepted) - self._characters)

    def entries(self, selection: Selection) -> tuple[list[str], list[int]]:
        """The vocabulary in order, and how often each entry is emitted on the corpus."""
        nodes = np.flatnonzero(selection.accepted)
        text = self._points.tobytes().decode("utf-32-le")
        spans = zip(self._places[nodes].tolist(), self._depths[nodes].tolist(), strict=True)
        strings = [text[place : place + depth] for place, depth in spans]
        counts = dict.fromkeys(self.alphabet, 0)
        counts.update(zip(strings, selection.totals[nodes].tolist(), strict=True))
        # Sorting is stable, and the strings are all but in order already.
        learned = sorted(sorted(counts, reverse=True), key=counts.__getitem__, reverse=True)

        starts = self._count(selection.steps)
        numbers = np.arange(len(starts), dtype=np.int32)
        matches = suffixes.inherit_downward(self._parents, selection.accepted, numbers)
        matches[self._reserved_nodes] = self._reserved_nodes
        emitted = np.zeros(len(starts), np.int64)
        np.add.at(emitted, matches, starts)
        uses = dict(zip(strings, emitted[nodes].tolist(), strict=True))
        reserved_ids = self._reserved_ids.tolist()
        for token_id, node in zip(reserved_ids, self._reserved_nodes.tolist(), strict=True):
            uses[self.reserved[token_id]] = int(emitted[node])
        entries = self.reserved + learned
        return entries, [uses.get(entry, 0) for entry in entries]

    def _count(self, steps: Int32s) -> Int64s:
        nodes = len(self._parents)
        return suffixes.count_piece_starts(self._bounds, self._counts, self._leaves, steps, nodes)

    def _accept(self, totals: Int64s, threshold: int) -> Selection:
        np.add.at(totals, self._parents[self._reserved_nodes], totals[self._reserved_nodes])
        totals[self._reserved_nodes] = 0
        accepted = suffixes.accept_upward(self._parents, totals, min(threshold, 2**62))
        steps = suffixes.inherit_downward(self._parents, accepted, self._depths)
        steps[self._reserved_nodes] = self._depths[self._reserved_nodes]
        accepted[self._same_as_reserved] = False
        return Selection(accepted, totals, steps)

    def _add_reserved_leaves(self) -> None:
        """Hang an extra leaf wherever the rest of a word is a reserved token, such as `MASK`.

        It always matches, even when it is longer than other entries may be. It is never accepted
        itself, and neither is a node with the same string, so the token is held once.
        """
        marks = np.full(len(self._points), -1, np.int32)
        for token_id, token in enumerate(self.reserved):
            suffixes.mark_reserved(self._points, self._bounds, code_points(token), marks, token_id)
        positions = np.flatnonzero(marks >= 0)
        self._reserved_ids, firsts, which = np.unique(
            marks[positions], return_index=True, return_inverse=True
        )
        parents = self._leaves[positions[firsts]]
        depths = np.array([len(self.reserved[i]) for i in self._reserved_ids], np.int32)
        self._reserved_nodes = len(self._parents) + np.arange(len(parents))
        self._same_as_reserved = parents[self._depths[parents] == depths]
        self._leaves[positions] = self._reserved_nodes[which]
        self._parents = np.concatenate([self._parents, parents])
        self._depths = np.concatenate([self._depths, depths])
