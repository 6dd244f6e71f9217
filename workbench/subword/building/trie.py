"""Building a vocabulary at any threshold from one suffix trie of the corpus's words.

tensor2tensor recounts every substring in each pass. A substring's count is the sum over the
suffixes that begin with it, so here a pass is three sweeps over arrays. Only the lower end of an
edge can be accepted, since it leaves nothing for the prefixes on that edge, so compacting the trie
loses nothing.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.subword.building.counting import WordCounts, alphabet_table, code_points
from workbench.subword.building.entry_rules import EntryRules
from workbench.subword.building.tree import Tree
from workbench.subword.kernels import suffixes
from workbench.subword.kernels.compiler import Flags, Int32s, Int64s
from workbench.subword.schemes.scheme import WORD_END
from workbench.subword.stopping import checkpoint
from workbench.subword.threads import map_in_threads, thread_count

PASSES = 4
# A string that occurs less often than the threshold can never be accepted, so the passes run on
# copies of the trie without the nodes that occur less often than one of these.
_PRUNING_LEVELS = (1, 2, 8, 64)


@dataclass(frozen=True)
class _Level:
    """A pruned trie, with an extra leaf wherever the rest of a word is a reserved token.

    Such a leaf always matches, even when it is longer than other entries may be. It is never
    accepted, and neither is a node with the same string, so that the token is held once.
    """

    tree: Tree
    # For each node but those leaves, its number in the whole trie.
    originals: Int64s
    reserved_nodes: Int64s
    same_as_reserved: Int32s
    # The first pass matches single characters, so it counts the same at every threshold.
    first_totals: Int64s


@dataclass(frozen=True)
class PassResult:
    """What a pass accepted, with each node's count and the length of its longest match."""

    level: _Level
    accepted: Flags
    totals: Int64s
    steps: Int32s


class SuffixTrie:
    def __init__(
        self, counted: WordCounts, rules: EntryRules, characters: str | None = None
    ) -> None:
        """The alphabet is `characters`, or those of the corpus, and what the scheme adds."""
        scheme = self.scheme = rules.scheme
        if characters is None:
            characters = "".join(
                map(chr, np.flatnonzero(np.bincount(counted.words.points)).tolist())
            )
        alphabet = scheme.alphabet_for(characters, rules.reserved)
        self.symbols = sorted(scheme.symbols_for(alphabet))
        self.reserved = list(map(scheme.reserved_entry, rules.reserved))
        self.counts = counted.counts
        table, points = alphabet_table(alphabet), code_points("".join(self.symbols))
        self.points, self.bounds, sources = counted.words.written(scheme, table)
        ranks = np.zeros(points[-1] + 1, np.int32)
        ranks[points] = np.arange(len(points))
        symbols = suffixes.take(ranks, self.points)
        limits = np.full(len(symbols), min(rules.longest, 2**31 - 1), np.int32)
        if rules.most_digits is not None:
            digits = np.array([character.isdecimal() for character in self.symbols])[symbols]
            limits = np.minimum(limits, _digit_limits(digits, sources, rules.most_digits))
        if scheme.solitary and (solitary := alphabet_table(scheme.solitary)[self.points]).any():
            limits = np.minimum(limits, np.where(solitary, 1, _reach(solitary, 0))).astype(np.int32)
        word_end = int(ranks[ord(WORD_END)])
        self.tree = Tree.of_suffixes(symbols, limits, len(points), word_end)
        self.occurrences = self.tree.subtree_totals(self._count(self.tree, None))
        self._characters = np.count_nonzero(self.tree.depths == 1)
        marks = np.full(len(symbols), -1, np.int32)
        for token_id, token in enumerate(self.reserved):
            suffixes.mark_reserved(self.points, self.bounds, code_points(token), marks, token_id)
        self._reserved_positions = np.flatnonzero(marks >= 0)
        self._reserved_ids, self._first_marks, self._mark_of = np.unique(
            marks[self._reserved_positions], return_index=True, return_inverse=True
        )
        self._levels: dict[int, _Level] = {}
        self._sizes: dict[int, int] = {}
        self._latest: deque[tuple[int, PassResult]] = deque(maxlen=3)

    @property
    def floor(self) -> int:
        """The size of the smallest vocabulary: the reserved tokens and the alphabet."""
        return len(self.reserved) + len(self.symbols)

    def passes(
        self, threshold: int, *, with_rare_nodes: bool = False
    ) -> Iterator[tuple[Int64s, PassResult]]:
        """For each pass, how many pieces start at each leaf, and what it accepts."""
        most = 1 if with_rare_nodes else threshold
        level = self._level(max(least for least in _PRUNING_LEVELS if least <= most))
        starts = level.first_totals
        for number in range(1, PASSES + 1):
            selection = self._accept(level, starts.copy(), threshold)
            yield starts, selection
            if number < PASSES:
                starts = self._count(level.tree, selection.steps)

    def select(self, threshold: int) -> PassResult:
        # A search usually ends on one of the thresholds that it tried last.
        for tried, selection in tuple(self._latest):
            if tried == threshold:
                return selection
        selection = deque(self.passes(threshold), maxlen=1)[0][1]
        self._latest.append((threshold, selection))
        return selection

    def size_at(self, threshold: int) -> int:
        if threshold not in self._sizes:
            learned = np.count_nonzero(self.select(threshold).accepted) - self._characters
            self._sizes[threshold] = self.floor + int(learned)
        return self._sizes[threshold]

    def prefetch_sizes(self, now: int, likely_next: int) -> None:
        """Work out a size, and on a spare core the one that the search will probably want next."""
        # A threshold of 1 needs the whole trie, which is too dear for a guess.
        if now not in self._sizes and likely_next > 1 and thread_count() > 1:
            deque(map_in_threads(self.size_at, (now, likely_next)), maxlen=0)

    def accepted_nodes(self, threshold: int) -> Flags:
        selection = self.select(threshold)
        accepted = np.zeros(len(self.tree), np.bool_)
        accepted[selection.level.originals[np.flatnonzero(selection.accepted)]] = True
        return accepted

    def candidates(self) -> Flags:
        """The nodes that may become entries: all but single characters and reserved tokens."""
        eligible = self.tree.depths > 1
        leaves = self.tree.leaves[self._reserved_positions[self._first_marks]]
        lengths = [len(self.reserved[i]) for i in self._reserved_ids]
        eligible[leaves[self.tree.depths[leaves] == lengths]] = False
        return eligible

    def strings(self, tree: Tree, nodes: Int64s) -> list[str]:
        text, starts = self.text, tree.places[nodes]
        spans = zip(starts.tolist(), (starts + tree.depths[nodes]).tolist(), strict=True)
        return [text[start:end] for start, end in spans]

    def entries(self, selection: PassResult) -> tuple[list[str], list[int]]:
        """The vocabulary in order, and how often each entry is emitted on the corpus."""
        level, nodes = selection.level, np.flatnonzero(selection.accepted)
        matches = level.tree.matches(selection.accepted)
        matches[level.reserved_nodes] = level.reserved_nodes
        # Counts stay below 2**53, so floats hold them exactly.
        starts = self._count(level.tree, selection.steps)
        emitted = np.bincount(matches, starts, len(matches)).astype(np.int64)
        reserved_uses = np.zeros(len(self.reserved), np.int64)
        reserved_uses[self._reserved_ids] = emitted[level.reserved_nodes]

        strings = self.strings(level.tree, nodes)
        absent = set(self.symbols).difference(strings)
        strings += absent
        totals, uses = (np.pad(a[nodes], (0, len(absent))) for a in (selection.totals, emitted))
        # Nodes are numbered in the order of their strings, so the first sort has little to do.
        by_string = np.array(sorted(range(len(strings)), key=strings.__getitem__))
        order = by_string[np.argsort(totals[by_string], kind="stable")][::-1]
        entries = self.reserved + [strings[index] for index in order.tolist()]
        counted = list(zip([*reserved_uses.tolist(), *uses[order].tolist()], entries, strict=True))
        counted = self.scheme.arranged(counted, len(self.reserved))
        return [entry for _, entry in counted], [count for count, _ in counted]

    @cached_property
    def text(self) -> str:
        """The escaped words, end to end."""
        return self.points.tobytes().decode("utf-32-le", "surrogatepass")

    def _count(self, tree: Tree, steps: Int32s | None) -> Int64s:
        checkpoint()
        steps = np.ones(len(tree), np.int32) if steps is None else steps
        return suffixes.count_piece_starts(self.bounds, self.counts, tree.leaves, steps)

    def _accept(self, level: _Level, totals: Int64s, threshold: int) -> PassResult:
        tree, reserved = level.tree, level.reserved_nodes
        np.add.at(totals, tree.parents[reserved], totals[reserved])
        totals[reserved] = 0
        accepted = suffixes.accept_upward(tree.parents, totals, min(threshold, 2**62))
        steps = tree.inherited(accepted, tree.depths)
        steps[reserved] = tree.depths[reserved]
        accepted[level.same_as_reserved] = False
        return PassResult(level, accepted, totals, steps)

    def _level(self, least: int) -> _Level:
        if least not in self._levels:
            kept = (self.occurrences >= least) | (self.tree.depths <= 1)
            tree = self.tree.only(kept)
            places = self._reserved_positions[self._first_marks].astype(np.int32)
            parents = tree.leaves[places]
            depths = np.array([len(self.reserved[i]) for i in self._reserved_ids], np.int32)
            nodes = len(tree) + np.arange(len(parents))
            tree.leaves[self._reserved_positions] = nodes[self._mark_of]
            grown = Tree(
                np.concatenate([tree.parents, parents]),
                np.concatenate([tree.depths, depths]),
                np.concatenate([tree.places, places]),
                tree.leaves,
            )
            same = parents[tree.depths[parents] == depths]
            totals = self._count(grown, None)
            self._levels[least] = _Level(grown, np.flatnonzero(kept), nodes, same, totals)
        return self._levels[least]


def _digit_limits(digits: Flags, sources: Int32s, most: int) -> Int32s:
    """How long a string from each position can be without one digit too many.

    The digits of an escape such as `\\10;` count only for a string that begins among them.
    """
    in_escape = digits & (sources == np.roll(sources, 1)) & (sources == np.roll(sources, -1))
    outside = _reach(digits & ~in_escape, most)
    return np.where(in_escape, _reach(digits, most), outside).astype(np.int32)


def _reach(counted: Flags, most: int) -> Int64s:
    """How long a string from each position can be with at most so many of the counted symbols."""
    places = np.append(np.flatnonzero(counted), 2**31 - 1)
    too_many = np.cumsum(counted) - counted + min(most, len(places))
    return np.asarray(places.take(too_many, mode="clip") - np.arange(len(counted)))
