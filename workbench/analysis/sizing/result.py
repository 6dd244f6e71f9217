"""What the size adviser measured, and its report."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from workbench.analysis.sizing.advice import OF_THE_SAMPLE, RARE_USES, Advice
from workbench.analysis.sizing.scaling import ModelAdvice
from workbench.drawing import BLUE, GREY, ORANGE
from workbench.report import Block, Chart, Report, Reported, Section, Table, Text, plain
from workbench.tokens import Encoder

_HEADINGS = {
    "algorithm": "Algorithm",
    "group": "Group",
    "vocab_size": "Vocabulary size",
    "documents": "Documents",
    "bytes_per_token": "Bytes per token",
    "bigram_bits_per_byte": "Bits per byte",
    "unknown_rate": "Unknown tokens",
    "rare_share": "Rare tokens",
    "embedding_parameters": "Embedding parameters",
}
_FORMATS = {"unknown_rate": ".2%", "rare_share": ".1%"}
_CAPTIONS = {
    "bytes_per_token": "More bytes per token make texts shorter. That does not prove a better "
    "model. A dashed line marks a recommended size, or the nearest that was reached.",
    "rare_share": f"A rare token is used under {RARE_USES} times in the training text.",
    "bigram_bits_per_byte": "Fewer bits mean that a bigram model predicts the text better. This "
    "can expose a bad size, but the recommendation does not use it.",
}
_COLOURS = [BLUE, ORANGE, "#1f9d6b", "#a463d6", "#d6457a", "#a08500", "#1898a8", GREY]


@dataclass(frozen=True, eq=False)
class Sweep(Reported):
    # A row for each algorithm and size reached.
    table: pd.DataFrame
    # The same for each group. Empty without groups.
    groups: pd.DataFrame
    advice: dict[str, Advice]
    # Whether the measured documents were kept out of training.
    held_out: bool
    documents: int
    # What was measured, by algorithm and the size asked for.
    tokenizers: dict[tuple[str, int], Encoder]
    # What the scaling law says, if a model was given.
    model: ModelAdvice | None = None

    def report(self) -> Report:
        sizes = [f"{advice.size:,} for {name}" for name, advice in self.advice.items()]
        # Each algorithm's reason ends with this, and it is shown once.
        basis = self.model.reason if self.model else OF_THE_SAMPLE
        reasons = [Text(basis)] + [
            Text(
                f"{each.reason.removesuffix(basis).strip()} "
                f"On this sample, sizes can be {each.smallest:,} to {each.largest:,}.",
                "warning" if each.bytes_needed else "plain",
                name,
            )
            for name, each in self.advice.items()
        ]
        marked = [advice.vocab_size for advice in self.advice.values()]
        charts = [
            Chart(_HEADINGS[key], caption, partial(_by_size, self.table, key, "algorithm", marked))
            for key, caption in _CAPTIONS.items()
            if key in self.table
        ]
        caveat = "" if self.model else "It suits this sample, since no model was given. "
        if any(each.bytes_needed for each in self.advice.values()):
            caveat = "This sample is too small to train it. "
        return Report(
            "Vocabulary sizes",
            f"The recommended size is {', '.join(sizes)}.",
            [
                Section("", reasons, key="reasons"),
                Section("", [*charts, _table(self.table), *self._by_group()], key="figures"),
            ],
            f"{caveat}Sizes were measured on {self.documents:,} "
            f"{'held-out' if self.held_out else 'training'} documents.",
            "good",
            self._record,
        )

    def _by_group(self) -> list[Block]:
        blocks: list[Block] = []
        for name, rows in self.groups.groupby("algorithm", sort=False):
            size = self.advice[str(name)].vocab_size
            worst = rows[rows["vocab_size"] == size].nsmallest(len(_COLOURS), "bytes_per_token")
            drawn = rows[rows["group"].isin(worst["group"])]
            caption = "These groups get the fewest bytes per token. Scripts differ in bytes."
            chart = partial(_by_size, drawn, "bytes_per_token", "group", [size])
            blocks.append(Chart(f"Groups under {name}", caption, chart))
        if blocks:
            blocks.append(Section("All groups", [_table(self.groups, left=2)], folded=True))
        return blocks

    def _record(self) -> dict[str, Any]:
        return {
            "held_out": self.held_out,
            "documents": self.documents,
            "model": self.model._asdict() if self.model else None,
            "table": self.table.to_dict("records"),
            "groups": self.groups.to_dict("records"),
            "advice": {name: advice._asdict() for name, advice in self.advice.items()},
        }


def _table(rows: pd.DataFrame, left: int = 1) -> Table:
    return Table.of(rows[[key for key in _HEADINGS if key in rows]], left, _HEADINGS, _FORMATS)


def _by_size(rows: pd.DataFrame, figure: str, line: str, marked: list[int]) -> Any:
    """A line for each value of the column `line`, and a rule at each marked size."""
    import altair as alt

    rows = rows.assign(**{line: rows[line].map(plain)})
    names, form = rows[line].unique().tolist(), _FORMATS.get(figure, ".2f")
    x = alt.X("vocab_size:Q", title="Vocabulary size").scale(type="log", nice=False, padding=16)
    x = x.axis(format="~s", grid=False, labelOverlap="greedy", labelSeparation=12)
    legend = alt.Legend(title=None, orient="top", columns=3, labelLimit=90)
    base = alt.Chart(rows).encode(
        x=x,
        y=alt.Y(f"{figure}:Q", title=None).scale(zero=False).axis(format=form),
        color=alt.Color(f"{line}:N", legend=legend).scale(domain=names, range=_COLOURS),
    )
    points = base.mark_point(filled=True, opacity=1, size=60).encode(
        shape=alt.Shape(f"{line}:N", legend=legend).scale(domain=names),
        tooltip=[
            f"{line}:N",
            alt.Tooltip("vocab_size:Q", title=_HEADINGS["vocab_size"], format=","),
            alt.Tooltip(f"{figure}:Q", title=_HEADINGS[figure], format=form),
        ],
    )
    rules = alt.Chart(pd.DataFrame({"vocab_size": marked})).mark_rule(color=GREY, strokeDash=[5, 4])
    return alt.LayerChart(layer=[rules.encode(x=x), base.mark_line(), points], height=170)
