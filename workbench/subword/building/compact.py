"""The compact builder: tensor2tensor's vocabulary, refined to an exact size and fewer tokens."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from workbench.subword.building import search
from workbench.subword.building.counting import WordCounts
from workbench.subword.building.entry_rules import EntryRules
from workbench.subword.building.refinement import Refiner, Schedule
from workbench.subword.building.trie import SuffixTrie
from workbench.subword.kernels.compiler import Flags
from workbench.subword.kernels.suffixes import take

THOROUGH = Schedule(rounds=12, first=0.15, last=0.005)
# Of the entries that can be chosen, characters take at most this share when there are too many.
_CHARACTER_SHARE = 0.85


class Compactor:
    def __init__(self, counted: WordCounts, size: int, rules: EntryRules) -> None:
        """`size` decides the alphabet: characters too rare for an entry are left out."""
        kept, self.left_out = _divide_alphabet(counted, size, rules)
        self.trie = SuffixTrie(counted, rules, kept)

    def threshold_for(self, size: int) -> int:
        trie, most = self.trie, search.DEFAULT_MAXIMUM_THRESHOLD
        if trie.size_at(most) > max(size, trie.floor):
            return search.nearest(search.search_above(trie.size_at, size, trie.floor, most), size)[
                0
            ]
        trials = search.bisect(trie.size_at, size, 2, most, trie.prefetch_sizes)
        return search.nearest(trials, size).threshold

    def entries(self, size: int, schedule: Schedule, report: Callable[[float], None]) -> list[str]:
        """In no order but for the reserved tokens. Fewer only if the corpus has no more strings."""
        trie, wanted = self.trie, size - self.trie.floor
        if wanted <= 0:
            return trie.reserved + trie.symbols
        threshold = self.threshold_for(size)
        start, eligible = trie.accepted_nodes(threshold), trie.candidates()
        # A string far rarer than the threshold has no chance, and leaving it out saves time.
        kept = (trie.occurrences >= threshold // 3 + 1) | (trie.tree.depths <= 1)
        refiner = self._refiner(kept, eligible)
        chosen = np.zeros_like(kept)
        chosen[kept] = refiner.choose(start[kept], wanted, schedule, report)
        if chosen.sum() < wanted:
            self._fill(chosen, eligible, wanted)
        return trie.reserved + trie.symbols + trie.strings(trie.tree, np.flatnonzero(chosen))

    def _refiner(self, kept: Flags, eligible: Flags) -> Refiner:
        """Other text will have words that this corpus lacks, and its own show what they are like.

        So half an occurrence of each word goes to a stand-in for an unseen one: the same word, but
        able to use only strings that occur elsewhere too. This is absolute discounting.
        """
        trie, tree = self.trie, self.trie.tree.only(kept)
        places = tree.subtree_totals(np.bincount(tree.leaves, minlength=len(tree)))
        shared = tree.matches((places > 1) | (tree.depths == 1))
        unseen, lengths = take(shared, tree.leaves), np.diff(trie.bounds)
        # Most words are too rare to differ from their stand-in, and one sequence serves for both.
        differs = np.logical_or.reduceat(unseen != tree.leaves, trie.bounds[:-1])
        leaves = np.concatenate([tree.leaves, unseen[differs.repeat(lengths)]])
        ends = trie.bounds[-1] + lengths[differs].cumsum(dtype=np.int32)
        halves = np.concatenate([2 * trie.counts - 1, np.ones(len(ends), np.int64)])
        return Refiner(
            replace(tree, leaves=leaves),
            np.concatenate([trie.bounds, ends]),
            halves + np.pad(~differs, (0, len(ends))),
            eligible[kept],
            peak_counts=halves,
        )

    def _fill(self, chosen: Flags, eligible: Flags, wanted: int) -> None:
        """When nothing more saves tokens here, common strings may still do so on other text."""
        trie = self.trie
        harmless = Refiner(trie.tree, trie.bounds, trie.counts, eligible).harmless(chosen)
        others = np.flatnonzero(eligible & ~chosen)
        order = np.lexsort((trie.tree.depths[others], -trie.occurrences[others], ~harmless[others]))
        chosen[others[order[: wanted - chosen.sum()]]] = True


def _divide_alphabet(counted: WordCounts, size: int, rules: EntryRules) -> tuple[str, str]:
    words, scheme = counted.words, rules.scheme
    starts_character = words.data[: words.bounds[-1]] & 0xC0 != 0x80
    weights = np.repeat(counted.counts, np.diff(words.bounds))[starts_character]
    counts = np.bincount(words.points, weights)
    needed = scheme.alphabet_for("", rules.reserved)
    by_count = np.flatnonzero(counts)[np.argsort(-counts[counts > 0], kind="stable")]
    optional = scheme.alphabet_for(map(chr, by_count.tolist())) - needed
    points = [point for point in by_count.tolist() if chr(point) in optional]
    room = max(size - len(rules.reserved) - len(scheme.symbols_for(needed)), 0)
    # The word that would just get an entry of its own stands for the weakest entry.
    weakest = np.sort(counted.counts)[-size] if size <= len(counted.counts) else 0
    worthy = int(np.count_nonzero(counts[points] * scheme.fallback_cost >= weakest))
    # With no longer strings to choose, all the room goes to characters.
    longer = int(np.count_nonzero(counted.counts > 1))
    most = max(int(room * _CHARACTER_SHARE), room - longer)
    count = min(max(worthy, room - longer), most)
    return "".join(map(chr, points[:count])), "".join(map(chr, points[count:]))
