"""The builder's four passes as keyframes of an animation: cut the words, count, and judge."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from workbench.subword.tokenizer import Tokenizer
from workbench.ui.learn.phrases import shortened, with_marks
from workbench.ui.learn.player import Keyframe, PictureBox, cut_word, panel, share
from workbench.wording import counted

if TYPE_CHECKING:
    from workbench.subword.building.trace import Candidate, Pass

_ROWS = 24
_MOST_NAMED = 3


def learned(entries: Iterable[str]) -> list[str]:
    """The entries beyond the alphabet and the reserved tokens, which every vocabulary has."""
    reserved = {f"{token}_" for token in Tokenizer.RESERVED_TOKENS}
    return [entry for entry in entries if len(entry) > 1 and entry not in reserved]


def entry_list(entries: Iterable[str]) -> PictureBox:
    return PictureBox(
        "entries", tuple(PictureBox("piece kept", with_marks(entry), entry) for entry in entries)
    )


def pass_keyframes(passes: Sequence[Pass], threshold: int) -> Iterator[Keyframe]:
    for index, each in enumerate(passes):
        before = passes[index - 1] if index else None
        yield from _PassNarrator(each, before, index + 1, threshold).keyframes()


class _PassNarrator:
    """One pass, with how far the judging has come."""

    def __init__(self, traced: Pass, before: Pass | None, number: int, threshold: int) -> None:
        self.traced, self.before, self.number, self.threshold = traced, before, number, threshold
        self.learned = learned(traced.entries)
        self.earlier = learned(before.entries) if before else []
        self.candidates = [each for each in traced.candidates if len(each.string) > 1]
        # All that could be accepted, and as many of the nearest misses as there is room for.
        contenders = sum(each.count >= threshold for each in self.candidates)
        listed = set(sorted(self.candidates, key=lambda c: -c.count)[: max(contenders, _ROWS)])
        self.rows = [each for each in self.candidates if each in listed]
        self.scale = max([threshold + 1, *(each.count for each in self.rows)])
        self.judged: set[str] = set()

    def keyframes(self) -> Iterator[Keyframe]:
        if self.before and self.before.words == self.traced.words:
            self.judged = {each.string for each in self.rows}
            same = "The words are cut as in the last pass, so the counts and the result repeat."
            yield self._keyframe(same, ended=True)
            return
        yield self._keyframe(
            f"Cut the words again, taking the longest match among pass {self.number - 1}'s entries."
            if self.before
            else "The vocabulary starts as the alphabet, so each word is cut into characters. "
            "A _ marks the end of a word.",
            counting=False,
        )
        yield self._keyframe(
            "From the start of each piece, count every string that runs on from there. "
            f"Those that reach {self.threshold} may become entries, longest first."
        )
        for is_rare, group in groupby(self.rows, lambda each: each.count < self.threshold):
            for now in [list(group)] if is_rare else [[each] for each in group]:
                self.judged.update(each.string for each in now)
                yield self._keyframe(*self._verdict(now), now=now)
        yield self._keyframe(self._summary(), ended=True)

    def _verdict(self, now: list[Candidate]) -> tuple[str, ...]:
        first, line = now[0], self.threshold
        if first.count < line:
            verb = "falls" if len(now) == 1 else "fall"
            ending = f" {verb} short of the threshold, {line}."
            return "", *_named([each.string for each in now], ending)
        has = f" occurs {counted(first.count, 'time')}"
        if first.taken_by:
            has += f", but longer entries took {first.count - first.left}, leaving {first.left}"
        if not first.accepted:
            return "", shortened(first.string), f"{has}: under {line}, so it is not needed."
        prefixes = [c.string for c in self.rows if first.string in dict(c.taken_by)]
        if not prefixes:
            return "", shortened(first.string), f"{has}: accepted."
        which = "prefix" if len(prefixes) == 1 else "prefixes"
        taking = f"{has}: accepted. It takes {first.left} from its {which} "
        return "", shortened(first.string), taking, *_named(prefixes, ".")

    def _summary(self) -> str:
        ending = f"Pass {self.number} ends with {_entries(len(self.learned))}"
        if dropped := set(self.earlier) - set(self.learned):
            return f"{ending}. It drops {len(dropped)} whose counts now fall short."
        return f"{ending}, besides the alphabet."

    def _keyframe(
        self,
        *narration: str,
        now: Sequence[Candidate] = (),
        counting: bool = True,
        ended: bool = False,
    ) -> Keyframe:
        lit = now[0].string if len(now) == 1 else ""
        words = tuple(_word(count, pieces, lit) for count, pieces in self.traced.words)
        tokens = sum(count * len(pieces) for count, pieces in self.traced.words)
        panels = (
            panel("Words, as now cut", PictureBox("words", words), note=counted(tokens, "token")),
            self._board(now) if counting else panel("Candidates", note="Not yet counted."),
            self._vocabulary(lit, ended) if counting else self._inherited(),
        )
        return Keyframe(f"Pass {self.number}", narration, PictureBox("passes", panels))

    def _board(self, now: Sequence[Candidate]) -> PictureBox:
        first = max(len(self.judged) - 1, 0) // _ROWS * _ROWS
        rows = tuple(self._row(each, now) for each in self.rows[first : first + _ROWS])
        return panel(
            f"Candidates, longest first ({len(rows)} of {len(self.candidates)})",
            PictureBox("board", rows, "board", share("line", self.threshold, self.scale)),
            note=f"Dashed line: the threshold, {self.threshold}. Stripes: taken by a longer entry. "
            "A string that always runs on in the same way is left out.",
        )

    def _row(self, candidate: Candidate, now: Sequence[Candidate]) -> PictureBox:
        takers = {taker: taken for taker, taken in candidate.taken_by if taker in self.judged}
        left = candidate.count - sum(takers.values())
        variant, mark = "", ""
        if candidate.string in self.judged:
            variant, mark = ("accepted", "✓") if candidate.accepted else ("refused", "✕")
        losses = [
            PictureBox("taken flies", f"−{takers[each.string]}", each.string)
            for each in now
            if each.string in takers
        ]
        parts = (
            PictureBox("name", with_marks(candidate.string)),
            PictureBox("figure", f"{left} {mark}"),
            PictureBox("track", (PictureBox("whole"), PictureBox("bar"), *losses)),
        )
        widths = share("count", candidate.count, self.scale) + share("left", left, self.scale)
        return PictureBox(
            f"row {variant} {'now' * (candidate in now)}", parts, candidate.string, widths
        )

    def _inherited(self) -> PictureBox:
        return panel("Vocabulary", entry_list(self.earlier), note=self._size(len(self.earlier)))

    def _vocabulary(self, lit: str, ended: bool) -> PictureBox:
        accepted = self.judged.intersection(self.learned)
        kept = [each.string for each in self.rows if each.string in accepted]
        boxes = [
            PictureBox(f"piece {'lit flies' if e == lit else 'kept'}", with_marks(e), e)
            for e in kept
        ]
        if ended:
            boxes += [
                PictureBox("piece dropped", with_marks(e), e) for e in self.earlier if e not in kept
            ]
        return panel(
            "New vocabulary", PictureBox("entries", tuple(boxes)), note=self._size(len(kept))
        )

    def _size(self, count: int) -> str:
        floor = len(self.traced.entries) - len(self.learned)
        return f"{count} learned + {floor} characters and reserved tokens = {count + floor}"


def _word(count: int, pieces: Sequence[str], lit: str) -> PictureBox:
    """The pieces that an occurrence of the candidate `lit` runs over are picked out."""
    word, starts = "".join(pieces), [0, *accumulate(map(len, pieces))][:-1]
    hits = [start for start in starts if lit and word.startswith(lit, start)]
    variants = [
        "lit" if any(0 <= start - hit < len(lit) for hit in hits) else "learned" * (len(piece) > 1)
        for start, piece in zip(starts, pieces, strict=True)
    ]
    return cut_word(count, zip(map(with_marks, pieces), variants, strict=True))


def _named(strings: Sequence[str], ending: str) -> list[str]:
    parts = [part for string in strings[:_MOST_NAMED] for part in (shortened(string), " ")]
    more = f" and {len(strings) - _MOST_NAMED} more" if len(strings) > _MOST_NAMED else ""
    return [*parts[:-1], more + ending]


def _entries(count: int) -> str:
    return counted(count, "learned entry", "learned entries")
