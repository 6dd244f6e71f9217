"""The counts and the advice, and their report."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import pandas as pd

from workbench.analysis.prompts.advice import Advice
from workbench.analysis.prompts.request import PromptRequest
from workbench.report import Block, Code, Report, Reported, Section, Table, Text, figure, plain
from workbench.wording import counted

_PARTS = {"text_tokens": "Text", "template_tokens": "Template", "tool_tokens": "Tools"}


@dataclass(frozen=True, eq=False)
class PromptCount(Reported):
    # A row for each model. Tokens are summed over the prompts, and the window holds the longest.
    table: pd.DataFrame
    advice: list[Advice]
    # All the advice that cuts no text, applied together.
    combined: Advice | None
    # Each prompt's tokens, with a column for each model.
    prompts: pd.DataFrame
    # For parallel text, a row for each model and language.
    languages: pd.DataFrame | None
    notes: list[str]
    # Why a model is not in the table.
    failures: dict[str, str]

    def priced(self, request: PromptRequest) -> Self:
        def with_cost(frame: pd.DataFrame) -> pd.DataFrame:
            rates = [request.cost_of_a_token(name) for name in frame.index.get_level_values("name")]
            return frame.assign(cost=frame["tokens"] * rates)

        languages = None if self.languages is None else with_cost(self.languages)
        return replace(self, table=with_cost(self.table), languages=languages)

    @property
    def offers(self) -> list[Advice]:
        """The advice, after the combined piece if that differs from every other."""
        if self.combined and all(self.combined.text != each.text for each in self.advice):
            return [self.combined, *self.advice]
        return self.advice

    def savings(self, advice: Advice) -> str:
        changes = (
            f"{name}: {before:,} → {before - advice.saved[str(name)]:,}"
            for name, before in self.table["tokens"].items()
        )
        return " · ".join(changes)

    def report(self) -> Report:
        verdict, *details = filter(None, (self._cheapest(), self._counts(), self._outlook()))
        notes = [Text(failure, "error", "Left out") for failure in self.failures.values()]
        notes += [Text(note, "note", "Note") for note in self.notes]
        cards = [
            Section(
                a.message,
                [
                    Text(self.savings(a)),
                    Section("the rewritten text", [Code(a.text, "text")], True),
                ],
                badge=a.code,
            )
            for a in self.offers
        ]
        blocks: list[Block] = [
            Section("", [self._models(), *notes], key="models"),
            Section("By language", self._languages(), key="languages"),
            Section("Advice", cards),
        ]
        return Report("Prompt", verdict, blocks, " ".join(details), record=self.record)

    def record(self) -> dict[str, Any]:
        languages = self.languages
        return {
            "table": self.table.reset_index().to_dict("records"),
            "advice": list(map(asdict, self.advice)),
            "combined": self.combined and asdict(self.combined),
            "prompts": self.prompts.to_dict("list"),
            "languages": None if languages is None else languages.reset_index().to_dict("records"),
            "notes": self.notes,
            "failures": self.failures,
        }

    def chart(self) -> dict[str, Any]:
        """Vega-Lite bars: each model's tokens by part, or each language's by model."""
        frame: Any
        if self.languages is None:
            parts = self._parts() or {"tokens": "Text"}
            frame = self.table[list(parts)].rename(columns=parts).stack()
        else:
            frame = self.languages["tokens"].swaplevel()
        bars = frame.rename_axis(["row", "part"]).rename("tokens").reset_index()
        bars[["row", "part"]] = bars[["row", "part"]].map(plain)
        part = {"field": "part", "sort": None}
        row = {"field": "row", "sort": None, "title": None, "axis": {"labelLimit": 220}}
        amount = {"field": "tokens", "type": "quantitative", "title": "Tokens"}
        encoding = {
            "color": part | {"title": None, "legend": {"orient": "top"}},
            "tooltip": [{"field": "row", "title": " "}, part | {"title": "  "}, amount],
        }
        if self.languages is None:
            encoding |= {
                "y": row,
                "x": amount | {"axis": {"tickCount": 6}},
                "order": {"field": "at"},
            }
        else:
            encoding |= {"x": row, "xOffset": part, "y": amount}
        values = bars.reset_index(names="at").to_dict("records")
        height = 30 * len(self.table) if self.languages is None else 180
        return {"data": {"values": values}, "mark": "bar", "encoding": encoding, "height": height}

    def _counts(self) -> str:
        tokens, many = self.table["tokens"], len(self.prompts)
        opening = f"The {many:,} prompts take" if many > 1 else "The prompt takes"
        opening += f" {counted(tokens.min(), 'token')} with"
        if tokens.max() > tokens.min():
            return f"{opening} {_lowest(tokens)}, and {tokens.max():,} with {_lowest(-tokens)}."
        return f"{opening} {'each model' if len(tokens) > 1 else tokens.index[0]}."

    def _cheapest(self) -> str:
        """Once prices differ, the fewest tokens need not cost least."""
        costs = self.table["cost"].dropna()
        if costs.nunique() < 2:
            return ""
        among = "Of the models with a price, it" if len(costs) < len(self.table) else "It"
        return (
            f"{among} is cheapest with {_lowest(costs)}: {_money(costs.min())}, "
            f"against {_money(costs.max())} with {_lowest(-costs)}."
        )

    def _outlook(self) -> str:
        """A rewrite can change which model is cheapest, so this names it again."""
        if not self.combined:
            return "" if self.advice else "We found no rewrite that saves tokens."
        after = self._rewritten_tokens()
        left = after / self.table["tokens"]
        saves = f"The advice below saves up to {1 - left.min():.1%} of the tokens."
        if (costs := (self.table["cost"] * left).dropna()).nunique() > 1:
            return f"{saves} It is then cheapest with {_lowest(costs)}: {_money(costs.min())}."
        if after.nunique() > 1:
            return f"{saves} The fewest are then {after.min():,}, with {_lowest(after)}."
        return saves

    def _rewritten_tokens(self) -> "pd.Series[int]":
        return self.table["tokens"] - (pd.Series(self.combined.saved) if self.combined else 0)

    def _parts(self) -> dict[str, str]:
        """Plain text has no parts to tell apart."""
        is_chat = self.table[["template_tokens", "tool_tokens"]].any(axis=None)
        return _PARTS if is_chat or not self.table["overhead_known"].all() else {}

    def _models(self) -> Table:
        shown = self.table.astype({"template_tokens": object}).reset_index()
        shown.loc[~shown["overhead_known"], "template_tokens"] = "unknown"
        headings = {"name": "Model", "tokens": "Tokens", **self._parts()}
        if self.combined:
            shown["rewritten"] = self._rewritten_tokens().loc[self.table.index].to_numpy()
            headings["rewritten"] = "After advice"
        if len(self.prompts) > 1:
            headings["longest"] = "Longest"
        headings |= {"window": "Window", "window_share": "Share of it"}
        return _table(shown, 1, headings, {"window": ",.0f", "window_share": ".2%"})

    def _languages(self) -> list[Block]:
        if self.languages is None:
            return []
        shown = self.languages.reset_index().sort_values("language", kind="stable")
        headings = {"language": "Language", "name": "Model", "tokens": "Tokens", "parity": "Parity"}
        headings |= {"rows_in_window": "Rows that fit"}
        about = (
            "Parity is a language's tokens over those of English, or else of the first language. "
            "Rows that fit is how many of its rows fill the context window."
        )
        formats = {"parity": ".2f", "rows_in_window": ",.0f"}
        return [Text(about, "quiet"), _table(shown, 2, headings, formats)]


def _table(
    rows: pd.DataFrame, left: int, headings: dict[str, str], formats: dict[str, str]
) -> Table:
    if rows["cost"].notna().any():
        rows, headings = rows.assign(cost=rows["cost"].map(_money)), headings | {"cost": "Cost"}
    return Table.of(rows[list(headings)], left, headings, formats)


def _lowest(values: "pd.Series[Any]") -> str:
    return " and ".join(values.index[values == values.min()])


def _money(amount: float) -> str:
    return figure(amount, ",.6f" if 0 < amount < 0.1 else ",.2f")
