"""Compare's state."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from workbench.ui.server.browser_store import BrowserStore
from workbench.ui.session import links
from workbench.ui.session.place.common import (
    LARGE_TYPE,
    TEXT,
    TOKENIZER,
    UNSAVED,
    carried_tokenizers,
)
from workbench.ui.session.place.declaration import UNSET, Carried, Choice, Page, controls
from workbench.ui.widgets.choices import CORPUS, MOMENTARY, evidence


class _Compared(Choice):
    """The page has its own set to offer first, so it takes these in as it is drawn."""

    def get(self, key: str) -> Any:
        names = st.session_state.get(links.LINKED_COMPARED, st.session_state.get(key, UNSET))
        return UNSET if names == st.session_state.get(links.OPENING_COMPARED) else names

    def set(self, key: str, value: Any) -> None:
        st.session_state[links.LINKED_COMPARED] = value

    def carry(self, value: Any) -> Carried:
        return carried_tokenizers(value)

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return list(values)


PAGE = Page(
    LARGE_TYPE,
    UNSAVED,
    replace(TOKENIZER, name=None, private=""),
    _Compared(links.COMPARED, list[str], name="tokenizer", knows_default=True),
    # So that a set which is training through a reload does not push the user's choice out.
    Choice("compare_changed", bool, private=""),
    Choice("compare_last_corpus", str, private=""),
    TEXT,
    *CORPUS,
    *controls("show_ids", "compare_algorithms", "compare_scheme", "compare_match", "compare_size"),
    *controls("compare_whole_corpus", "compare_group", "compare_reference"),
    *controls("compare_first", "compare_second", "compare_tab"),
    *evidence("compare"),
    mirrors=("compare_box",),
    momentary=(*MOMENTARY, "compare_add_*", "compare_example"),
)
