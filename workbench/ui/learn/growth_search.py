"""The search for a threshold as moments of a film, one for each of the builder's trials."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench.errors import collect_notices
from workbench.ui.learn.growth_passes import learned, shelf
from workbench.ui.learn.player import Box, Moment, panel, share

if TYPE_CHECKING:
    from workbench.subword.building.trace import Trace

HIGHEST_THRESHOLD = 16
_HEADROOM = 1.2


def search_moments(trace: Trace, wanted: int) -> Iterator[Moment]:
    """`wanted` counts learned entries, so that it means the same whatever the alphabet."""
    entries = trace.passes(HIGHEST_THRESHOLD)[-1].entries
    floor = len(entries) - len(learned(entries))
    # The last moment tells of a miss.
    with collect_notices():
        trials, chosen = trace.search(floor + wanted, HIGHEST_THRESHOLD)
    scale = _HEADROOM * max(wanted, *(trial.size - floor for trial in trials))
    sizes: dict[int, int] = {}
    low, high = 1, HIGHEST_THRESHOLD

    def column(threshold: int, look: str) -> Box:
        parts, height = [], ""
        if threshold in sizes:
            label = f"{sizes[threshold]}{' ✓' * ('chosen' in look)}"
            parts = [Box("pillar", key="pillar"), Box("size", label, "size")]
            height = share("size", sizes[threshold], scale)
        if threshold == HIGHEST_THRESHOLD:
            parts.append(Box("target", f"wanted: {wanted}", "target"))
        look = look or ("open" if low <= threshold <= high else "closed")
        content = (Box("shaft", tuple(parts)), Box("tick", str(threshold)))
        return Box(f"column {look}", content, style=height)

    def moment(narration: str, now: int = 0, look: str = "now") -> Moment:
        columns = tuple(column(t, look * (t == now)) for t in range(1, HIGHEST_THRESHOLD + 1))
        chart = panel(
            "Learned entries at each threshold",
            Box("chart", columns, "chart", share("line", wanted, scale)),
            note="Each trial runs all four passes. Thresholds that are ruled out are struck out.",
        )
        result = panel("Vocabulary", note="No trial yet.")
        if now:
            kept = learned(trace.passes(now)[-1].entries)
            note = f"{len(kept)} learned + {floor} characters and reserved tokens"
            result = panel(f"Vocabulary at {now}", shelf(kept), note=note)
        return Moment("Search", (narration,), Box("search", (chart, result)))

    yield moment(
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
        yield moment(said, trial.threshold)
    outcome = (
        f"it learns exactly the {wanted} wanted."
        if sizes[chosen] == wanted
        else f"its {sizes[chosen]} is the nearest to {wanted} of those tried. Sizes come in steps."
    )
    yield moment(f"Threshold {chosen} is chosen: {outcome}", chosen, "now chosen")
