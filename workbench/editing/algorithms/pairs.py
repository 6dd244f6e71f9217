"""Going on with BPE training from the pieces that a tokenizer already gives (Purason et al.).

A pair's count can only fall once both its pieces exist. So a count is checked when its pair comes
to the top of the heap, and nothing else needs updating.
"""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_NONE = -1
_Places = NDArray[np.int64]


class Step(NamedTuple):
    token: str
    # The two pieces that it joins, or None for a single character.
    parts: tuple[str, str] | None
    uses: int


class PairLearner:
    def __init__(self, rows: Sequence[Sequence[int]], counts: Sequence[int], tokens: list[str]):
        """`rows` are the distinct words, as indexes into `tokens`."""
        lengths = np.array([len(row) + 1 for row in rows], np.int64)
        ended = chain.from_iterable(chain(row, (_NONE,)) for row in rows)
        self._pieces = np.fromiter(chain((_NONE,), ended), np.int64)
        self._weights = np.concatenate([[0], np.repeat(np.array(counts, np.int64), lengths)])
        places = np.arange(len(self._pieces))
        self._next, self._previous = places + 1, places - 1
        self._tokens = list(tokens)
        self._heap: list[tuple[int, int, int, int, _Places]] = []
        # Of equals the newest comes first, so a word that was begun gets finished.
        self._age = count(0, -1)
        self._offer(places[:-1])

    def steps(
        self, join: Callable[[str, str], str | None], missing: Mapping[str, int]
    ) -> Iterator[Step]:
        """The best first. `join` may refuse a pair, and `missing` weighs absent characters."""
        known = self._pieces != _NONE
        uses = np.bincount(self._pieces[known], self._weights[known], len(self._tokens))
        waiting = {t: int(uses[i]) for i, t in enumerate(self._tokens) if t in missing and uses[i]}
        characters = sorted((n * missing[token], token) for token, n in waiting.items())
        while self._heap:
            claimed, age, left, right, places = heapq.heappop(self._heap)
            places = self._still_at(places, left, right)
            total = int(self._weights[places].sum())
            if total < -claimed:
                if total:
                    heapq.heappush(self._heap, (-total, age, left, right, places))
                continue
            parts = self._tokens[left], self._tokens[right]
            while characters and characters[-1][0] >= total:
                if (character := characters.pop()[1]) in waiting:
                    yield Step(character, None, waiting.pop(character))
            if (token := join(*parts)) is not None:
                yield from (Step(p, None, waiting.pop(p)) for p in parts if p in waiting)
                self._merge(places, token)
                yield Step(token, parts, total)
        yield from (Step(c, None, waiting[c]) for _, c in reversed(characters) if c in waiting)

    def _still_at(self, places: _Places, left: int, right: int) -> _Places:
        pieces = self._pieces
        places = places[(pieces[places] == left) & (pieces[self._next[places]] == right)]
        if left == right and len(places) > 1:
            # In a run such as aaaa, every other pair is merged.
            order = np.arange(len(places))
            begins = np.concatenate([[True], self._next[places[:-1]] != places[1:]])
            places = places[(order - np.maximum.accumulate(order * begins)) % 2 == 0]
        return np.asarray(places)

    def _merge(self, places: _Places, token: str) -> None:
        absorbed = self._next[places]
        following = self._next[absorbed]
        self._pieces[places], self._pieces[absorbed] = len(self._tokens), _NONE
        self._next[places], self._previous[following] = following, places
        self._tokens.append(token)
        self._offer(np.union1d(self._previous[places], places))

    def _offer(self, places: _Places) -> None:
        left, right = self._pieces[places], self._pieces[self._next[places]]
        inside = (left != _NONE) & (right != _NONE)
        if not inside.any():
            return
        pairs = (left << 32 | right)[inside]
        order = np.argsort(pairs, kind="stable")
        pairs, places = pairs[order], places[inside][order]
        starts = np.flatnonzero(np.concatenate([[True], pairs[1:] != pairs[:-1]]))
        totals = np.add.reduceat(self._weights[places], starts).tolist()
        bounds = [*starts.tolist(), len(places)]
        for at, pair in enumerate(pairs[starts].tolist()):
            where = places[bounds[at] : bounds[at + 1]]
            offer = -totals[at], next(self._age), pair >> 32, pair & 0xFFFFFFFF, where
            heapq.heappush(self._heap, offer)
