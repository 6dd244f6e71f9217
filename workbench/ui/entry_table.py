"""A searchable table of a vocabulary's entries."""

import unicodedata

import pandas as pd
import streamlit as st

from workbench.tokens import Encoder


@st.fragment
def entry_table(encoder: Encoder, *, key: str) -> None:
    query = st.text_input(
        "Search the entries", placeholder="Part of an entry, or an id", key=f"{key}_search"
    )
    rows = matching_entries(encoder, query)
    st.dataframe(
        rows,
        hide_index=True,
        column_config={
            "Id": st.column_config.NumberColumn(width="small"),
            "Uses": st.column_config.NumberColumn(
                format="localized", help="How often the entry is used on the training text."
            ),
        },
    )
    st.caption(
        f"{len(rows):,} of {encoder.vocab_size:,} entries. Quotes are not part of an entry, "
        "and `_` marks the end of a word."
    )


def matching_entries(encoder: Encoder, query: str) -> pd.DataFrame:
    """The entries whose spelling or text holds the query, in any case, or whose id it is."""
    table = _entries(encoder.fingerprint, encoder)
    if counts := encoder.origin.counts:
        table = table.assign(Uses=counts)
    if query:
        found = table["searched"].str.contains(query.casefold(), regex=False)
        table = table[found | (table["Id"].astype(str) == query.strip())]
    return table.drop(columns="searched")


@st.cache_resource(max_entries=4, show_spinner=False)
def _entries(fingerprint: str, _encoder: Encoder) -> pd.DataFrame:
    rows = []
    for token_id, token in enumerate(_encoder.token_strings):
        entry, shown = _encoder.entry(token_id), _visible(token)
        searched = f"{token}\n{shown}\n{entry.text}".casefold().encode(errors="replace").decode()
        # The quotes show white space, and keep a cell from being a formula once downloaded.
        rows.append((token_id, f"'{shown}'", entry.kind, searched))
    return pd.DataFrame(rows, columns=["Id", "Entry", "Kind", "searched"])


def _visible(token: str) -> str:
    if token.isprintable():
        return token
    return "".join(
        f"⟨U+{ord(char):04X}⟩" if char != " " and unicodedata.category(char)[0] in "CZ" else char
        for char in token
    )
