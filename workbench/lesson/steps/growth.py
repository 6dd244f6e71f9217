"""Watch a vocabulary grow: the builder's four passes, and then its search for a threshold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from workbench.errors import collect_notices, notify
from workbench.lesson.pictures import has_vowel_signs, quoted, shortened, with_marks
from workbench.lesson.player import (
    CORPUS,
    Keyframe,
    Lines,
    PictureBox,
    bounded,
    cut_word,
    panel,
    player,
    share,
    token_variant,
)
from workbench.lesson.step import Input, Setting, Shown, Step
from workbench.subword.tokenizer import Tokenizer
from workbench.wording import counted

if TYPE_CHECKING:
    from workbench.subword.building.trace import Candidate, Pass, Trace


_ROWS = 24
_MOST_NAMED = 3


def learned(entries: Iterable[str]) -> list[str]:
    """The tokens beyond the alphabet and the reserved tokens, which every vocabulary has."""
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
    """One pass, and which of its candidates have been judged so far."""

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
            same = "The words are split as in the last pass, so the counts and the result repeat."
            yield self._keyframe(same, ended=True)
            return
        yield self._keyframe(
            f"Split the words again, by the longest match among pass {self.number - 1}'s tokens."
            if self.before
            else "The vocabulary starts as the alphabet, so each word is split into characters. "
            "A _ marks the end of a word.",
            counting=False,
        )
        yield self._keyframe(
            "From the start of each token, count every string that starts there. "
            f"Those that reach {self.threshold} may become tokens, longest first."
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
            has += f", but longer tokens took {first.count - first.left}, leaving {first.left}"
        if not first.accepted:
            return "", shortened(first.string), f"{has}: under {line}, so it is not needed."
        prefixes = [c.string for c in self.rows if first.string in dict(c.taken_by)]
        if not prefixes:
            return "", shortened(first.string), f"{has}: accepted."
        which = "prefix" if len(prefixes) == 1 else "prefixes"
        taking = f"{has}: accepted. It takes {first.left} from its {which} "
        return "", shortened(first.string), taking, *_named(prefixes, ".")

    def _summary(self) -> str:
        ending = f"Pass {self.number} ends with {counted(len(self.learned), 'learned token')}"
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
            panel("Words, as now split", PictureBox("words", words), note=counted(tokens, "token")),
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
            note=f"Dashed line: the threshold, {self.threshold}. Stripes: taken by a longer token. "
            "A string that always continues in the same way is left out.",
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
        if candidate in now:
            variant += " now"
        return PictureBox(f"row {variant}", parts, candidate.string, widths)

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
    """A word, with the tokens that the candidate `lit` covers highlighted."""
    word, starts = "".join(pieces), [0, *accumulate(map(len, pieces))][:-1]
    hits = [start for start in starts if lit and word.startswith(lit, start)]
    variants = [
        token_variant(piece, lit=any(0 <= start - hit < len(lit) for hit in hits))
        for start, piece in zip(starts, pieces, strict=True)
    ]
    return cut_word(count, zip(map(with_marks, pieces), variants, strict=True))


def _named(strings: Sequence[str], ending: str) -> list[str]:
    parts = [part for string in strings[:_MOST_NAMED] for part in (shortened(string), " ")]
    more = f" and {len(strings) - _MOST_NAMED} more" if len(strings) > _MOST_NAMED else ""
    return [*parts[:-1], more + ending]


HIGHEST_THRESHOLD = 16
_HEADROOM = 1.2


def search_keyframes(trace: Trace, wanted: int) -> Iterator[Keyframe]:
    """`wanted` counts learned tokens, so that it means the same whatever the alphabet."""
    entries = trace.passes(HIGHEST_THRESHOLD)[-1].entries
    floor = len(entries) - len(learned(entries))
    # The last keyframe reports a missed size.
    with collect_notices():
        trials, chosen = trace.search(floor + wanted, HIGHEST_THRESHOLD)
    scale = _HEADROOM * max(wanted, *(trial.size - floor for trial in trials))
    sizes: dict[int, int] = {}
    low, high = 1, HIGHEST_THRESHOLD

    def column(threshold: int, variant: str) -> PictureBox:
        parts, height = [], ""
        if threshold in sizes:
            label = f"{sizes[threshold]} ✓" if "chosen" in variant else str(sizes[threshold])
            parts = [PictureBox("pillar", key="pillar"), PictureBox("size", label, "size")]
            height = share("size", sizes[threshold], scale)
        if threshold == HIGHEST_THRESHOLD:
            parts.append(PictureBox("target", f"wanted: {wanted}", "target"))
        variant = variant or ("open" if low <= threshold <= high else "closed")
        content = (PictureBox("shaft", tuple(parts)), PictureBox("tick", str(threshold)))
        return PictureBox(f"column {variant}", content, style=height)

    def keyframe(narration: str, now: int = 0, variant: str = "now") -> Keyframe:
        columns = tuple(
            column(t, variant if t == now else "") for t in range(1, HIGHEST_THRESHOLD + 1)
        )
        chart = panel(
            "Learned tokens at each threshold",
            PictureBox("chart", columns, "chart", share("line", wanted, scale)),
            note="Each trial runs all four passes. Thresholds that are ruled out are struck out.",
        )
        result = panel("Vocabulary", note="No trial yet.")
        if now:
            kept = learned(trace.passes(now)[-1].entries)
            note = f"{len(kept)} learned + {floor} characters and reserved tokens"
            result = panel(f"Vocabulary at {now}", entry_list(kept), note=note)
        return Keyframe("Search", (narration,), PictureBox("search", (chart, result)))

    yield keyframe(
        f"You ask for a size, not a threshold. To learn {wanted}, the builder tries the middle "
        f"of the range {low} to {high}, and halves it each time."
    )
    for number, trial in enumerate(trials, 1):
        size = sizes[trial.threshold] = trial.size - floor
        verdict = "too many" if size > wanted else "too few" if size < wanted else "just right"
        if number == len(trials):
            low, high, verdict = 0, 0, f"{verdict}. The search stops"
        elif size > wanted:
            low, verdict = trial.threshold + 1, f"{verdict}, so the threshold must rise"
        else:
            high, verdict = trial.threshold - 1, f"{verdict}, so the threshold must fall"
        said = f"Trial {number}: threshold {trial.threshold} learns {size}. That is {verdict}."
        yield keyframe(said, trial.threshold)
    outcome = (
        f"it learns exactly the {wanted} wanted."
        if sizes[chosen] == wanted
        else f"its {sizes[chosen]} is the nearest to {wanted} of those tried. Sizes come in steps."
    )
    yield keyframe(f"Threshold {chosen} is chosen: {outcome}", chosen, "now chosen")


@lru_cache(maxsize=16)
def _trace(lines: Lines) -> Trace:
    from workbench.subword.building.trace import Trace

    # The builder's advice is about controls that the lesson lacks.
    with collect_notices():
        return Trace(lines)


def _growth(setting: Setting, corpus: str, threshold: int, wanted: int) -> Shown:
    if has_vowel_signs(corpus):
        notify("This design splits words at each vowel sign or accent.", "split-at-marks")
    trace = _trace(bounded(corpus))
    passes = trace.passes(threshold)
    keyframes = [*pass_keyframes(passes, threshold), *search_keyframes(trace, wanted)]
    return Shown(
        "BPE is one design among others. Our builder, after tensor2tensor's, takes common strings "
        "whole, longest first.",
        player(keyframes, "A vocabulary growing"),
        answer_for(learned(passes[0].entries), learned(passes[-1].entries), threshold),
    )


def answer_for(first: list[str], last: list[str], threshold: int) -> str:
    reason = (
        "Pass 1 counts from every character, so it can learn the tails of words. Later passes "
        "count only from where a token begins, so a tail that a longer token covers is dropped."
    )
    if not first:
        return (
            f"Here no string longer than one character occurs {threshold} times, so there is "
            "nothing to learn or to drop. Lower the threshold, or repeat some text."
        )
    if not (lost := [entry for entry in first if entry not in last]):
        return f"{reason} Here every token of pass 1 lasts to the end."
    return (
        f"{reason} Here pass 1 learns {counted(len(first), 'token')} and pass 4 has "
        f"{len(last)}; {quoted(lost[0])} is one that is dropped."
    )


STEP = Step(
    "growth",
    "Another way to learn tokens",
    "Press Play, or Step and then the arrow keys. Change the threshold or the corpus.",
    "Why can later passes drop tokens that the first pass learned?",
    (
        CORPUS,
        Input(
            *("threshold", "lesson_threshold", "Threshold", 3),
            options=range(1, HIGHEST_THRESHOLD + 1),
            few=(2, 3, 4),
        ),
        Input("wanted", "lesson_wanted", "Tokens to search for", 6, options=range(1, 61)),
    ),
    _growth,
)
