"""The Train page's settings. The core judges their values, so both faces refuse in one voice."""

from typing import Any

import streamlit as st

from workbench.catalog.algorithms import ALGORITHMS
from workbench.catalog.samples import example_size
from workbench.catalog.training import DEFAULT_MAXIMUM_WORDS
from workbench.subword.building.builder import DEFAULT_MAXIMUM_SUBTOKEN_LENGTH
from workbench.subword.tokenizer import Tokenizer
from workbench.text.training.balance import DEFAULT_GROUP_EXPONENT
from workbench.ui.session.train_preset import take_preset
from workbench.ui.train.remedies import remedy_settings
from workbench.ui.train.steps import set_steps, step_settings
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import ChosenCorpus

_FILLED_IN = "train_filled_in"


def choose(algorithm: str, size: int) -> None:
    """Change only these two, from a callback."""
    st.session_state.update(train_algorithm=algorithm, train_size=size)


def training_settings(corpus: ChosenCorpus | None) -> tuple[str, dict[str, Any]]:
    """Draw the settings. Return the name wanted, perhaps empty, and what `with_groups` takes."""
    with st.container():
        if (options := take_preset()) is not None:
            _fill_in(options)
            messages.notice(
                "The form holds the vocabulary's own settings, with the remedy under “Repeats, "
                "groups and digits”. Check the corpus, then press Train."
            )
    algorithm = st.radio(
        "Algorithm",
        list(ALGORITHMS),
        horizontal=True,
        help="\n".join(f"- **{name}.** {each.description}" for name, each in ALGORITHMS.items()),
        key="train_algorithm",
        persist_state="session",
    )
    st.caption(ALGORITHMS[algorithm].description)
    left, right = st.columns(2)
    with left:
        size = _whole_number(
            "Vocabulary size",
            "size",
            example_size(),
            "How many entries to aim for. More entries give fewer tokens per text, but need more "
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
    settings |= remedy_settings(corpus, algorithm, expanded=_FILLED_IN in st.session_state)
    own = ALGORITHMS[algorithm].options
    with st.expander("More settings"):
        with st.container():
            settings |= _thresholds() if "minimum_threshold" in own else {}
            settings |= _length() if "maximum_subtoken_length" in own else {}
            settings |= _words() if "maximum_words" in own else {}
        return name, {**settings, "reserved_tokens": _reserved_tokens(), **_hold_out_settings()}


def _fill_in(options: dict[str, Any]) -> None:
    algorithm = options.get("algorithm", "")
    choose(
        algorithm if algorithm in ALGORITHMS else next(iter(ALGORITHMS)),
        options.get("size", example_size()),
    )
    set_steps(options.get("steps", ()), options.get("ds_id"))
    reserved = options.get("reserved_tokens", ())[len(Tokenizer.RESERVED_TOKENS) :]
    st.session_state.update(
        train_name="",
        train_minimum=options.get("minimum_threshold", 1),
        train_maximum=options.get("maximum_threshold"),
        train_length=options.get("maximum_subtoken_length", DEFAULT_MAXIMUM_SUBTOKEN_LENGTH),
        train_words=options.get("maximum_words", DEFAULT_MAXIMUM_WORDS),
        train_reserved="\n".join(reserved),
        train_hold_out=min(round(100 * options.get("hold_out", 0.05)), 50),
        train_seed=options.get("seed", 0),
        train_drop_repeats=bool(options.get("drop_repeats")),
        train_weighted=bool(options.get("groups")) or "group_exponent" in options,
        train_group_exponent=float(options.get("group_exponent", DEFAULT_GROUP_EXPONENT)),
        train_digits=options.get("maximum_digits"),
    )
    st.session_state[_FILLED_IN] = True


def _thresholds() -> dict[str, Any]:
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
    return {"minimum_threshold": minimum, "maximum_threshold": maximum}


def _length() -> dict[str, Any]:
    length = _whole_number(
        "Maximum subtoken length",
        "length",
        DEFAULT_MAXIMUM_SUBTOKEN_LENGTH,
        "Entries are shorter than this, counting escapes and the mark that ends a word.",
    )
    return {"maximum_subtoken_length": length}


def _words() -> dict[str, Any]:
    words = _whole_number(
        "Maximum words",
        "words",
        DEFAULT_MAXIMUM_WORDS,
        "The most words in one entry, counting each run of punctuation as a word.",
    )
    return {"maximum_words": words}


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
    st.session_state.setdefault("train_hold_out", 5)
    percent = left.slider(
        "Held out",
        0,
        50,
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
    st.session_state.setdefault(f"train_{key}", default)
    # With a minimum, the widget would drop a bad value and training would use the previous one.
    return st.number_input(
        label,
        step=step,
        help=explanation,
        key=f"train_{key}",
        persist_state="session",
    )
