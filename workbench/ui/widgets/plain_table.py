"""A few rows as an HTML table. They need no sorting, and Streamlit's grid is slow to load."""

from collections.abc import Collection
from html import escape

import pandas as pd
import streamlit as st

FEW_ROWS = 12


def plain_table(frame: pd.DataFrame, shares: Collection[str] = ()) -> None:
    head = "".join(f"<th>{escape(name)}</th>" for name in frame.columns)
    body = "".join(
        f"<tr>{''.join(_cell(str(name), value, shares) for name, value in row.items())}</tr>"
        for row in frame.to_dict("records")
    )
    st.html(
        f'<table class="wb-table wb-figures"><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table>"
    )


def _cell(name: str, value: object, shares: Collection[str]) -> str:
    if not isinstance(value, int | float):
        return f"<td>{escape(str(value))}</td>"
    style = ".1%" if name in shares else "" if name in ("Id", "Old id") else ","
    return f'<td class="wb-number">{value:{style}}</td>'
