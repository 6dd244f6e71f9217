"""Editing BPE. A token is reachable if the merges make it from its own characters.

It is then made from the same two parts in every word, so it needs only those two.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, starmap
from math import inf
from operator import add
from typing import Self

import numpy as np

from workbench.editing.vocabulary import Item, Shrinking, Step, Vocabulary
from workbench.errors import notify

Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Bpe(Vocabulary):
    # None where any two tokens merge if they spell a token, the highest score first, as in
    # tiktoken and SentencePiece.
    merges: Sequence[Pair] | None = None
    # Whether a word in the vocabulary skips the merges, and whether that may be turned on.
    ignores_merges: bool = False
    may_ignore_merges: bool = False

    @cached_property
    def parts(self) -> dict[str, Pair]:
        """The two tokens from which each token is made."""
        merges = self.merges or ()
        made = list(starmap(self.joined if self.prefix else add, merges))
        parts = dict(zip(made, merges, strict=True))
        if self.merges is not None and len(parts) == len(merges):
            return parts
        ways = Counter(made)
        parts = {token: pair for token, pair in parts.items() if ways[token] == 1}
        for item in self.items:
            is_ambiguous = self.merges is None or ways[item.token] > 1
            if is_ambiguous and (pair := self.parts_of(item.token)):
                parts[item.token] = pair
        return parts

    def parts_of(self, token: str) -> Pair | None:
        """The two tokens from which it is made, without working that out for all the rest."""
        if token not in self.ids or self.items[self.ids[token]].role != "learned":
            return None
        pieces = self._merging.pieces(token, fewest=2)
        is_made = len(pieces) == 2 and self._merging.rank(*pieces) < inf
        return (pieces[0], pieces[1]) if is_made else None

    @cached_property
    def _merging(self) -> "_Merging":
        return _Merging(self)

    @property
    def merges_in_order(self) -> Sequence[Pair]:
        if self.merges is not None:
            return self.merges
        # SentencePiece gives all runs of spaces one score, and takes the longer left part.
        scores = {token: self.items[self.ids[token]].score for token in self.parts}
        made = sorted(scores, key=lambda token: (-scores[token], -len(self.parts[token][0])))
        return [self.parts[t] for t in made if all(part in self.ids for part in self.parts[t])]

    def dropping(self, ids: Collection[int]) -> Self:
        rest = super().dropping(ids)
        if self.merges is None:
            return rest
        kept = rest.ids
        merges = [
            p for p in self.merges if p[0] in kept and p[1] in kept and self.joined(*p) in kept
        ]
        return replace(rest, merges=merges)

    def removing(self, ids: Collection[int]) -> Self:
        """A token built on these is rebuilt from two others if possible, or else removed too."""
        gone = {self.items[i].token for i in ids if self.ids.get(self.items[i].token) == i}
        affected = set(gone)
        rest = self.dropping(ids)
        merging, rebuilt = _Merging(rest), []
        for token in sorted(self.parts, key=lambda token: len(self.bare(token))):
            if token in gone or affected.isdisjoint(self.parts[token]):
                continue
            affected.add(token)
            pieces = merging.pieces(token)
            if len(pieces) > 2 or not gone.isdisjoint(self.characters_of_entry(token)):
                if self.items[self.ids[token]].role == "learned":
                    gone.add(token)
                    merging.forbidden.add(token)
            elif len(pieces) == 2:
                rebuilt.append((pieces[0], pieces[1]))
                merging.add(rebuilt[-1])
        return rest._with_merges(rebuilt).dropping([rest.ids[t] for t in gone if t in rest.ids])

    def spare(self, ids: Collection[int]) -> list[int]:
        going = {self.items[i].token for i in super().spare(ids)}
        for token in sorted(self.parts, key=lambda token: -len(self.bare(token))):
            if token not in going:
                going.difference_update(self.parts[token])
        return [i for i in ids if self.items[i].token in going]

    def segmenter(self, characters: Sequence[str]) -> Callable[[Sequence[str]], list[list[int]]]:
        from workbench.tokenizers import backend_parts

        ids = self.ids | {c: len(self) + at for at, c in enumerate(characters)}
        segment = backend_parts.bare_bpe(ids, self.merges_in_order, self.prefix, self.suffix)
        if not self.ignores_merges:
            return segment
        return lambda words: [
            [ids[word]] if word in ids else row
            for word, row in zip(words, segment(words), strict=True)
        ]

    def joiner(self) -> Callable[[str, str], str | None]:
        merging = _Merging(self)

        def join(left: str, right: str) -> str | None:
            token = self.joined(left, right)
            pieces = merging.pieces(token)
            if pieces == [left, right]:
                merging.add((left, right))
            return token if pieces in ([left, right], [token]) else None

        return join

    def extended(self, steps: Sequence[Step]) -> Self:
        items, score = [], np.float32(self.lowest_score)
        for token in dict.fromkeys(step.token for step in steps if step.token not in self.ids):
            # SentencePiece holds scores in 32 bits, where taking 1 from a large one does nothing.
            score = min(score - 1, np.nextafter(score, np.float32("-inf")))
            is_byte = self.byte_level and len(token) == 1
            items.append(Item(token, "byte" if is_byte else "learned", float(score)))
        return self.appended(items)._with_merges(step.parts for step in steps if step.parts)

    def with_words(self, words: Sequence[str]) -> Self:
        merging = _Merging(self)
        cut = [
            word
            for word in words
            if len(merging.pieces(word + self.suffix)) > 1 or word + self.suffix not in self.ids
        ]
        if cut and (self.ignores_merges or self._can_start_ignoring_merges()):
            # No merge leads to the token, so it matches that word and no other.
            return replace(self.extended([Step(w, None, 0) for w in cut]), ignores_merges=True)
        if cut:
            notify(
                "This BPE can add a word only by adding merges. Other words that share its parts "
                "may now need fewer tokens, but never more.",
                "word-added-by-merges",
            )
        steps = []
        for word in cut:
            steps += [Step(character, None, 0) for character in self.characters(word)]
            while len(pieces := merging.pieces(word + self.suffix)) > 1:
                pair = pieces[0], pieces[1]
                merging.add(pair)
                steps.append(Step(self.joined(*pair), pair, 0))
        return self.extended(steps)

    def shrinking(self, uses: Sequence[int], whole: Collection[str]) -> Shrinking:
        """Remove only tokens that nothing is built on, the least used first."""
        counts, parts, size = list(uses), self._part_ids, len(self)
        # How many tokens are built on each. One that is fixed never gets to 0.
        holding = np.bincount(
            np.fromiter(chain(chain.from_iterable(parts), self.fixed(whole)), int), minlength=size
        )
        held, is_character = holding.tolist(), self._are_characters
        heap: list[int] = []

        def offer(i: int) -> None:
            if self.byte_fallback or not (is_character[i] and counts[i]):
                # The least used, characters last, then the highest id. One number compares fastest.
                heapq.heappush(heap, (2 * counts[i] + is_character[i]) * size + size - 1 - i)

        for i in np.flatnonzero(holding == 0)[::-1].tolist():
            offer(i)
        order = []
        while heap:
            order.append(i := size - 1 - heapq.heappop(heap) % size)
            if counts[i] and not parts[i] and len(token := self.items[i].token) > 1:
                for piece in self.characters_of_entry(token):
                    counts[self.ids.get(piece, i)] += 1
            for part in parts[i]:
                counts[part] += counts[i]
                held[part] -= 1
                if not held[part]:
                    offer(part)
        return Shrinking(size - len(order), lambda wanted: order[: size - wanted])

    @cached_property
    def _part_ids(self) -> list[tuple[int, ...]]:
        ids, found = self.ids, [tuple[int, ...]()] * len(self)
        for token, (left, right) in self.parts.items():
            try:
                found[ids[token]] = ids[left], ids[right]
            except KeyError:
                found[ids[token]] = tuple(ids[part] for part in (left, right) if part in ids)
        return found

    @cached_property
    def _are_characters(self) -> list[bool]:
        longest = 1 + len(self.prefix + self.suffix)
        return [len(it.token) <= longest and self.is_character(it.token) for it in self.items]

    def _with_merges(self, pairs: Iterable[Pair]) -> Self:
        if self.merges is None:
            return self
        known = set(self.merges)
        new = [pair for pair in dict.fromkeys(pairs) if pair not in known]
        return replace(self, merges=[*self.merges, *new])

    def _can_start_ignoring_merges(self) -> bool:
        """Not if an old token is unreachable: it would start to match, and change its word."""
        if not self.may_ignore_merges:
            return False
        learned = [item.token for item in self.items if item.role == "learned" and item.token]
        rows = self.segmenter(())(learned)
        missed = (token for token, row in zip(learned, rows, strict=True) if len(row) > 1)
        # Placeholders such as madeupword0000 are never one word.
        return all(_is_placeholder(token) for token in missed)


def _is_placeholder(token: str) -> bool:
    return token.isascii() and any(map(str.isalpha, token)) and not token[1:].isalpha()


class _Merging:
    """BPE in plain Python, over merges that can be added to."""

    def __init__(self, bpe: Bpe) -> None:
        self._bpe = bpe
        self.forbidden: set[str] = set()
        self._ranks: dict[Pair | str, float] = {}
        if bpe.merges is None:
            self._ranks |= {i.token: -i.score for i in bpe.items if i.role == "learned"}
        else:
            self._ranks |= {pair: rank for rank, pair in enumerate(bpe.merges)}
        self._last = max(self._ranks.values(), default=0)

    def rank(self, left: str, right: str) -> float:
        """Infinite if they never merge."""
        if self.forbidden and self._bpe.joined(left, right) in self.forbidden:
            return inf
        return self._ranks.get(left + right if self._bpe.merges is None else (left, right), inf)

    def add(self, pair: Pair) -> None:
        self._last += 1
        self._ranks["".join(pair) if self._bpe.merges is None else pair] = self._last

    def pieces(self, token: str, fewest: int = 1) -> list[str]:
        pieces, rank, prefix = self._bpe.characters_of_entry(token), self.rank, self._bpe.prefix
        ranks = list(map(rank, pieces, pieces[1:]))
        while len(pieces) > fewest and (lowest := min(ranks)) < inf:
            at = ranks.index(lowest)
            pieces[at] += pieces.pop(at + 1).removeprefix(prefix)
            del ranks[at]
            # Only the pairs on each side of the merge change.
            if at:
                ranks[at - 1] = rank(pieces[at - 1], pieces[at])
            if at < len(ranks):
                ranks[at] = rank(pieces[at], pieces[at + 1])
        return pieces
