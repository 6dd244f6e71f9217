"""The Train page's settings. The core judges their values, so both faces refuse in one voice."""

from typing import Any

import streamlit as st

from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.subword.builder import DEFAULT_MAXIMUM_SUBTOKEN_LENGTH
from workbench.subword.tokenizer import Tokenizer


def training_settings() -> tuple[str, dict[str, Any]]:
    """Draw the settings. Return the name wanted, perhaps empty, and the arguments for `train`."""
    size = _whole_number(
        "Vocabulary size",
        "size",
        # Training starts from the worked example that the page opens on.
        sample_vocabulary(SAMPLE_VOCABULARIES[0]).origin.settings["size"],
        "How many entries to aim for. More entries give fewer tokens a text, but need more text "
        "to learn from.",
        step=500,
    )
    name = st.text_input(
        "Name in the library",
        placeholder="The corpus and the size",
        key="train_name",
        persist_state="session",
    )
    with st.expander("More settings"):
        return name, {"size": size, **_builder_settings(), **_hold_out_settings()}


def _builder_settings() -> dict[str, Any]:
    left, right = st.columns(2)
    with left:
        minimum = _whole_number(
            "Minimum threshold",
            "minimum",
            1,
            "A piece of a word becomes an entry when it occurs at least a threshold number of "
            "times. Training looks for the threshold that gives your size, no lower than this.",
        )
    maximum = right.number_input(
        "Maximum threshold",
        value=None,
        step=1,
        placeholder="Automatic",
        help="Left empty, the search covers up to 1,000 and goes higher only if it must.",
        key="train_maximum",
        persist_state="session",
    )
    length = _whole_number(
        "Maximum subtoken length",
        "length",
        DEFAULT_MAXIMUM_SUBTOKEN_LENGTH,
        "Entries are shorter than this, counting escapes and the mark that ends a word.",
    )
    extra = st.text_area(
        "More reserved tokens, one a line",
        height=80,
        help="Reserved tokens take the first ids. `<pad>` and `<EOS>` are always 0 and 1.",
        key="train_reserved",
        persist_state="session",
    )
    typed = [token for line in extra.split("\n") if (token := line.strip())]
    required = Tokenizer.RESERVED_TOKENS
    return {
        "minimum_threshold": minimum,
        "maximum_threshold": maximum,
        "maximum_subtoken_length": length,
        "reserved_tokens": required + [token for token in typed if token not in required],
    }


def _hold_out_settings() -> dict[str, Any]:
    left, right = st.columns(2)
    percent = left.slider(
        "Held out",
        0,
        50,
        5,
        format="%d%%",
        help="This share of the documents is kept out of training, so that the vocabulary can be "
        "measured on text that it has not seen.",
        key="train_hold_out",
        persist_state="session",
    )
    with right:
        seed = _whole_number("Seed", "seed", 0, "The same seed holds out the same documents.")
    return {"hold_out": percent / 100, "seed": seed}


def _whole_number(label: str, key: str, default: int, explanation: str, *, step: int = 1) -> int:
    # With a minimum, the widget would drop a bad value and training would use the previous one.
    return st.number_input(
        label,
        value=default,
        step=step,
        help=explanation,
        key=f"train_{key}",
        persist_state="session",
    )
