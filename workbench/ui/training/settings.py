"""The Train page's settings. The core judges their values, so both faces refuse in one voice."""

from typing import Any

import streamlit as st

from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.catalog.training import ALGORITHMS
from workbench.subword.builder import DEFAULT_MAXIMUM_SUBTOKEN_LENGTH
from workbench.subword.tokenizer import Tokenizer
from workbench.ui.corpus_picker import ChosenCorpus
from workbench.ui.training.steps import step_settings

_ALGORITHM_LINES = {
    "subword": "tensor2tensor's: frequent parts of words. Loses nothing.",
    "bpe": "GPT-2's: merges frequent pairs of bytes. Loses nothing.",
    "wordpiece": "BERT's: parts of words. Loses spacing and unseen characters.",
    "unigram": "T5's: takes the likeliest cut. Loses unseen characters.",
    "word": "The most frequent whole words. All others are unknown.",
    "char": "One token a character. Loses spaces and unseen characters.",
}


def training_settings(corpus: ChosenCorpus | None) -> tuple[str, dict[str, Any]]:
    """Draw the settings. Return the name wanted, perhaps empty, and the arguments for `train`."""
    algorithm = st.radio(
        "Algorithm",
        ALGORITHMS,
        captions=[_ALGORITHM_LINES[name] for name in ALGORITHMS],
        key="train_algorithm",
        persist_state="session",
    )
    left, right = st.columns(2)
    with left:
        size = _whole_number(
            "Vocabulary size",
            "size",
            # Training starts from the worked example that the page opens on.
            sample_vocabulary(SAMPLE_VOCABULARIES[0]).origin.settings["size"],
            "How many entries to aim for. More entries give fewer tokens a text, but need more "
            "text to learn from.",
            step=500,
        )
    name = right.text_input(
        "Name in the library",
        placeholder="The corpus and the size",
        key="train_name",
        persist_state="session",
    )
    settings = {"size": size, "algorithm": algorithm, **step_settings(corpus)}
    with st.expander("More settings"):
        with st.container():
            settings |= _subword_settings() if algorithm == "subword" else {}
        return name, {**settings, "reserved_tokens": _reserved_tokens(), **_hold_out_settings()}


def _subword_settings() -> dict[str, Any]:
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
    return {
        "minimum_threshold": minimum,
        "maximum_threshold": maximum,
        "maximum_subtoken_length": length,
    }


def _reserved_tokens() -> list[str]:
    extra = st.text_area(
        "More reserved tokens, one a line",
        height=80,
        help="They take the first ids after the algorithm's own, such as `<pad>` and `<EOS>`.",
        key="train_reserved",
        persist_state="session",
    )
    typed = [token for line in extra.split("\n") if (token := line.strip())]
    required = Tokenizer.RESERVED_TOKENS
    return required + [token for token in typed if token not in required]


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
