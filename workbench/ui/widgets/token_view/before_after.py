"""Texts beside what their text steps make of them."""

from collections.abc import Iterable
from html import escape
from os.path import commonprefix

import streamlit as st

from workbench.drawing.marks import runs_of

_LONGEST = 160
_LEAD = 40


def before_and_after(pairs: Iterable[tuple[str, str]]) -> None:
    """A long text is shown from a little before its first change."""
    rows = []
    for pair in pairs:
        same = len(commonprefix(pair))  # noqa: RUF071 (these are not paths)
        start = same - _LEAD if same > _LONGEST - _LEAD else 0
        rows.append("".join(f'<td dir="auto">{_excerpt(text, start)}</td>' for text in pair))
    st.html(
        '<table class="wb-table wb-pairs" data-testid="wb-before-after"><thead><tr>'
        "<th>Before the steps</th><th>After</th></tr></thead>"
        f"<tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table>"
    )


def _excerpt(text: str, start: int) -> str:
    shown = "".join(
        (" " if run.text == "␣" else f"<i>{run.text}</i>") if run.is_mark else escape(run.text)
        for run in runs_of(text[start : start + _LONGEST])
    )
    lead, tail = ("<i>…</i>" if cut else "" for cut in (start, text[start + _LONGEST :]))
    return f"{lead}{shown}{tail}" if text else "<i>nothing is left</i>"
