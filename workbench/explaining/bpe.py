"""Byte-pair encoding, merge by merge: the lowest rank goes first, and of equals the leftmost."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.explaining.records import Derivation, Merge, Part

# The rank of a pair's merge and the id that it makes, or None if the pair never merges.
Ranking = Callable[[Part, Part], tuple[int, int] | None]


def merged(content: bytes, leaves: Sequence[Part], ranking: Ranking) -> Derivation:
    parts = dict(enumerate(leaves))
    following, preceding = list(range(1, len(leaves) + 1)), list(range(-1, len(leaves)))
    queue: list[tuple[int, int, int, Part, Part]] = []

    def consider(at: int) -> None:
        left, right = parts.get(at), parts.get(following[at])
        if left and right and (found := ranking(left, right)):
            heapq.heappush(queue, (found[0], at, found[1], left, right))

    for at in range(len(leaves) - 1):
        consider(at)
    merges = []
    while queue:
        rank, at, made, left, right = heapq.heappop(queue)
        if parts.get(at) is not left or parts.get(following[at]) is not right:
            continue
        parts[at] = Part(made, left.content + right.content, left.start, right.end)
        merges.append(Merge(rank, left, right, parts[at]))
        del parts[following[at]]
        following[at] = following[following[at]]
        preceding[following[at]] = at
        consider(preceding[at])
        consider(at)
    return Derivation("bpe", content, tuple(parts.values()), tuple(leaves), tuple(merges))


def preferring_whole(derivation: Derivation, whole: int | None) -> Derivation:
    """Some models take a word that is an entry as it is, wherever the merges would lead."""
    if whole is None or [part.id for part in derivation.parts] == [whole]:
        return derivation
    content = derivation.content
    part = Part(whole, content, 0, len(content))
    return replace(derivation, method="whole", parts=(part,), leaves=(), merges=())


def byte_parts(content: bytes, start: int, ids: Sequence[int], score: float = 0.0) -> list[Part]:
    """A character with no entry, spelled in bytes that share its score."""
    return [
        Part(token_id, content[at : at + 1], start + at, start + at + 1, score / len(ids))
        for at, token_id in enumerate(ids)
    ]
