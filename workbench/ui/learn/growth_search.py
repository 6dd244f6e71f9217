"""The search for a threshold as keyframes of an animation, one for each of the builder's trials."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench.errors import collect_notices
from workbench.ui.learn.growth_passes import entry_list, learned
from workbench.ui.learn.player import Keyframe, PictureBox, panel, share

if TYPE_CHECKING:
    from workbench.subword.building.trace import Trace

HIGHEST_THRESHOLD = 16
_HEADROOM = 1.2


def search_keyframes(trace: Trace, wanted: int) -> Iterator[Keyframe]:
    """`wanted` counts learned entries, so that it means the same whatever the alphabet."""
    entries = trace.passes(HIGHEST_THRESHOLD)[-1].entries
    floor = len(entries) - len(learned(entries))
    # The last keyframe tells of a miss.
    with collect_notices():
        trials, chosen = trace.search(floor + wanted, HIGHEST_THRESHOLD)
    scale = _HEADROOM * max(wanted, *(trial.size - floor for trial in trials))
    sizes: dict[int, int] = {}
    low, high = 1, HIGHEST_THRESHOLD

    def column(threshold: int, variant: str) -> PictureBox:
        parts, height = [], ""
        if threshold in sizes:
            label = f"{sizes[threshold]}{' ✓' * ('chosen' in variant)}"
            parts = [PictureBox("pillar", key="pillar"), PictureBox("size", label, "size")]
            height = share("size", sizes[threshold], scale)
        if threshold == HIGHEST_THRESHOLD:
            parts.append(PictureBox("target", f"wanted: {wanted}", "target"))
        variant = variant or ("open" if low <= threshold <= high else "closed")
        content = (PictureBox("shaft", tuple(parts)), PictureBox("tick", str(threshold)))
        return PictureBox(f"column {variant}", content, style=height)

    def keyframe(narration: str, now: int = 0, variant: str = "now") -> Keyframe:
        columns = tuple(column(t, variant * (t == now)) for t in range(1, HIGHEST_THRESHOLD + 1))
        chart = panel(
            "Learned entries at each threshold",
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
