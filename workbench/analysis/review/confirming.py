"""Asking a model to repeat its under-trained candidates (Land and Bartolo, 2024)."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from workbench.analysis.review.indicator import Indicator
from workbench.errors import ModelError
from workbench.files import PathLike
from workbench.origin import Progress
from workbench.report import Block, Cell, Section, Table, Text, Tokens
from workbench.running.model import open_model
from workbench.wording import counted

TITLE = "Can the model repeat its under-trained tokens?"
# Each shows copying, which a model that follows no instructions does too. The token goes at each
# {}, and is predicted at the last.
_PROMPTS = (
    "Word: apple\nSame word: apple\n\nWord:ing\nSame word:ing\n\nWord:{}\nSame word:{}",
    'assert copy("Z") == "Z"\nassert copy(" river") == " river"\nassert copy("{}") == "{}',
    "One string, eight times:{}|{}|{}|{}|{}|{}|{}|{}",
)
# The paper's limit.
_REPEATED = 0.01
_MOST_CANDIDATES, _CONTROLS, _OPEN_ROWS = 100, 20, 8
_MOST_FAILING_CONTROLS = 0.1


@dataclass(frozen=True)
class Confirmation:
    # By id, the highest probability that any prompt gave the token.
    candidates: dict[int, float]
    # The same for ordinary tokens.
    controls: dict[int, float]
    # How many candidates were beyond the limit.
    untried: int = 0

    @property
    def conclusive(self) -> bool:
        """Failing to repeat a token means something only if the model repeats ordinary ones."""
        return len(_failing(self.controls)) <= _MOST_FAILING_CONTROLS * len(self.controls)

    @property
    def confirmed(self) -> tuple[int, ...]:
        return _failing(self.candidates) if self.conclusive else ()

    def section(self, spelling: Callable[[int], str]) -> Section:
        controls = f"{len(_failing(self.controls))} of {len(self.controls)} ordinary tokens"
        tried = counted(len(self.candidates), "candidate")
        summary = (
            f"The model fails to repeat {len(self.confirmed)} of {tried}, and {controls}."
            if self.conclusive
            else f"Nothing is confirmed, because the model also fails to repeat {controls}."
        )
        if self.untried:
            summary += f" The {self.untried:,} candidates with higher scores were not tried."

        def cells(odds: dict[int, float]) -> list[tuple[Cell, ...]]:
            ranked = sorted(odds, key=odds.__getitem__)
            return [(Tokens([spelling(i)], [i]), _percent(odds[i])) for i in ranked]

        pairs = zip_longest(cells(self.candidates), cells(self.controls), fillvalue=("", ""))
        rows = [(*candidate, *control) for candidate, control in pairs]
        header = "Candidate", "Probability", "Ordinary token", "Probability"
        method = (
            f"Each token has its best probability in {len(_PROMPTS)} prompts that call for a copy "
            f"of it. Under {_REPEATED:.0%} is a failure."
        )
        first, rest = rows[:_OPEN_ROWS], rows[_OPEN_ROWS:]
        blocks: list[Block] = [
            Text(summary, "warning" if self.confirmed else "note"),
            Text(method, "quiet"),
            Table(header, first, left=4),
            Section("The other tokens", [Table(header, rest, left=4)] if rest else [], folded=True),
        ]
        return Section(TITLE, blocks, key="confirmation")

    def record(self) -> dict[str, Any]:
        return asdict(self) | {"conclusive": self.conclusive, "confirmed": self.confirmed}


def _failing(odds: dict[int, float]) -> tuple[int, ...]:
    return tuple(i for i, chance in odds.items() if chance < _REPEATED)


def _percent(chance: float) -> str:
    if chance >= _REPEATED:
        return f"{chance:.1%}"
    return f"{chance:.4%}" if chance >= 1e-6 else "under 0.0001%"


def confirmation_of(indicator: Indicator, model: PathLike, progress: Progress) -> Confirmation:
    """The model's tokenizer is the reviewed one, or there would be no indicator."""
    found = indicator.candidates
    candidates, ordinary = found[:_MOST_CANDIDATES], indicator.ranked[len(found) :]
    # The middle of each of some equal parts of the ranking, so that rare tokens are among them.
    controls = [int(p[len(p) // 2]) for p in np.array_split(ordinary, _CONTROLS) if len(p)]
    if not controls:
        raise ModelError(
            "Every token is a candidate, so none is left to compare with.",
            "Lower the threshold unseen_closeness.",
        )
    opened, ids = open_model(model, progress), [*candidates, *controls]
    rows = []
    for prompt in _PROMPTS:
        # The id itself goes in, since its text may merge with its neighbours or split in two.
        first, *others, _ = prompt.split("{}")
        [start] = opened.documents([first])
        parts = [opened.encoder.encode(part) for part in others]
        rows += [[*start, i, *(each for part in parts for each in (*part, i))] for i in ids]
    bits = np.array([scores.bits[-1] for scores in opened.score(rows, progress=progress)])
    best = dict(zip(ids, (2 ** -bits.reshape(-1, len(ids)).min(axis=0)).tolist(), strict=True))
    return Confirmation(
        {i: best[i] for i in candidates},
        {i: best[i] for i in controls},
        len(found) - len(candidates),
    )
