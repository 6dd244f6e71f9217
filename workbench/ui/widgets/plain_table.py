"""A few rows as an HTML table. They need no sorting, and Streamlit's grid is slow to load."""

from collections.abc import Collection

import pandas as pd
import streamlit as st

FEW_ROWS = 12


def plain_table(frame: pd.DataFrame, shares: Collection[str] = ()) -> None:
    counts = [name for name in frame.select_dtypes("integer") if name not in ("Id", "Old id")]
    formats = dict.fromkeys(counts, "{:,}".format) | dict.fromkeys(shares, "{:.1%}".format)
    st.html(frame.to_html(index=False, border=0, classes="wb-table wb-figures", formatters=formats))
