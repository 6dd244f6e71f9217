"""The choices of the widgets that several pages have."""

from typing import Any

import streamlit as st

from workbench.text.samples import SAMPLES
from workbench.ui.server.browser_store import BrowserStore
from workbench.ui.session.opening_sample import is_settled, keep_sample
from workbench.ui.session.place.common import Uploads, Way
from workbench.ui.session.place.declaration import UNSET, Choice, controls
from workbench.ui.widgets.messages import READING_LABELS


class _SettledSample(Choice):
    """Each page opens on a sample of its own, until the user settles on one."""

    def get(self, key: str) -> Any:
        return st.session_state.get(key, UNSET) if is_settled() else UNSET

    def set(self, key: str, value: Any) -> None:
        st.session_state[key] = value
        keep_sample()

    def load(self, stored: str, store: BrowserStore) -> Any:
        if (sample := super().load(stored, store)) not in SAMPLES:
            raise ValueError
        return sample


CORPUS = (
    Way(
        "corpus_way",
        public=("Sample",),
        remark="Your corpus is not in the link, which opens on a sample.",
    ),
    _SettledSample("corpus_sample", str, knows_default=True),
    Uploads("corpus_uploads"),
    Choice("corpus_pasted", str, private=""),
    Choice("corpus_path", str, private=""),
    *controls(*(f"corpus_*_{part}" for part in READING_LABELS), private=""),
)
PICKER_MIRRORS = ("tokenizer_picker",)
# The form that imports a tokenizer, and which page of a long text or table is open.
MOMENTARY = ("picker_add_*", "*-page")


def exporting(key: str) -> list[Choice]:
    return controls(f"{key}_format", f"{key}_quoted", f"{key}_counts_*")


def evidence(page: str) -> list[Choice]:
    return controls(f"{page}_evidence_change", f"{page}_evidence_for")
