"""The Train page's settings. The core judges their values, so both faces refuse in one voice."""

from typing import Any

import streamlit as st

from workbench.catalog.algorithms import ALGORITHMS, takers_of
from workbench.catalog.samples import example_size
from workbench.catalog.training import DEFAULT_MAXIMUM_WORDS
from workbench.subword.building.builder import DEFAULT_MAXIMUM_SUBTOKEN_LENGTH
from workbench.subword.schemes import SCHEMES
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.subword.schemes.unicode import UNICODE
from workbench.text.training.balance import DEFAULT_GROUP_EXPONENT
from workbench.ui.session.train_preset import take_preset
from workbench.ui.train.goals import GOALS
from workbench.ui.train.mixture import SHARES
from workbench.ui.train.remedies import remedy_settings
from workbench.ui.train.special_tokens import fill_in_special_tokens, special_token_settings
from workbench.ui.train.steps import set_steps, step_settings
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import ChosenCorpus

_FILLED_IN = "train_filled_in"
# A button far down another page leads here, and Streamlit keeps that page's scroll position.
_TO_THE_TOP = (
    '<span class="wb-script"></span>'
    '<script>document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0)</script>'
)
_PATTERNS = ("gpt2", "cl100k_base", "o200k_base")


def choose(algorithm: str, size: int) -> None:
    """Change only these two, from a callback."""
    st.session_state.update(train_algorithm=algorithm, train_size=size)


def main_settings() -> tuple[str, int]:
    """Draw the goal. Return the name wanted, perhaps empty, and the size."""
    with st.container():
        if (options := take_preset()) is not None:
            _fill_in(options)
            _fill_in_corpus_settings(options)
            messages.notice(
                "The form holds the vocabulary's own settings, with the remedy under “Repeats, "
                "groups and digits”. Check the corpus, then press Train."
            )
            st.html(_TO_THE_TOP, unsafe_allow_javascript=True)
    goal = st.selectbox(
        "Goal",
        list(GOALS),
        help="A goal fills in the algorithm and the other settings below, which you can change.",
        key="train_goal",
        on_change=_take_goal,
        persist_state="session",
    )
    st.caption(GOALS[goal].description)
    size = _whole_number(
        "Vocabulary size",
        "size",
        example_size(),
        "How many entries to aim for. More entries give fewer tokens per text, but need more "
        "text to learn from.",
        step=500,
    )
    name = st.text_input(
        "Name in the library",
        placeholder="The corpus, algorithm and size",
        key="train_name",
        persist_state="session",
    )
    return name, size


def other_settings(corpus: ChosenCorpus | None) -> dict[str, Any]:
    """Draw the expanders. With the size, this is what `with_groups` takes."""
    with st.expander("Algorithm and scheme"):
        algorithm = st.radio(
            "Algorithm",
            list(ALGORITHMS),
            horizontal=True,
            help="\n".join(f"- **{name}.** {its.description}" for name, its in ALGORITHMS.items()),
            key="train_algorithm",
            persist_state="session",
        )
        st.caption(ALGORITHMS[algorithm].description)
        own = ALGORITHMS[algorithm].options
        settings: dict[str, Any] = {"algorithm": algorithm}
        settings |= _scheme() if "scheme" in own else {}
        settings |= _pattern() if "pattern" in own else {}
        settings |= _byte_fallback() if "byte_fallback" in own else {}
    settings |= step_settings(corpus)
    settings |= remedy_settings(corpus, algorithm, expanded=_FILLED_IN in st.session_state)
    settings |= special_token_settings()
    with st.expander("More settings"):
        with st.container():
            settings |= _thresholds() if "minimum_threshold" in own else {}
            settings |= _length() if "maximum_subtoken_length" in own else {}
            settings |= _words() if "maximum_words" in own else {}
        return settings | _hold_out_settings()


def _take_goal() -> None:
    _fill_in(GOALS[st.session_state["train_goal"]].options)


def _fill_in(options: dict[str, Any]) -> None:
    """What a goal decides. An option that is not given takes the default of `train`."""
    algorithm = options.get("algorithm", "")
    # A recipe of ours that names no scheme has tensor2tensor's.
    ours = algorithm in takers_of("scheme")
    st.session_state.update(
        train_algorithm=algorithm if algorithm in ALGORITHMS else next(iter(ALGORITHMS)),
        train_scheme=options.get("scheme", TENSOR2TENSOR.name if ours else UNICODE.name),
        train_pattern=options.get("pattern"),
        train_byte_fallback=bool(options.get("byte_fallback")),
        train_minimum=options.get("minimum_threshold", 1),
        train_maximum=options.get("maximum_threshold"),
        train_length=options.get("maximum_subtoken_length", DEFAULT_MAXIMUM_SUBTOKEN_LENGTH),
        train_words=options.get("maximum_words", DEFAULT_MAXIMUM_WORDS),
        train_hold_out=min(round(100 * options.get("hold_out", 0.05)), 50),
        train_digits=options.get("maximum_digits"),
    )
    fill_in_special_tokens(options)


def _fill_in_corpus_settings(options: dict[str, Any]) -> None:
    set_steps(options.get("steps", ()), options.get("ds_id"))
    weighted = options.get("groups") or options.keys() & {"group_exponent", "shares"}
    st.session_state.update(
        {SHARES: dict(options.get("shares", {})), _FILLED_IN: True},
        train_size=options.get("size", example_size()),
        train_name="",
        train_seed=options.get("seed", 0),
        train_drop_repeats=bool(options.get("drop_repeats")),
        train_weighted=bool(weighted),
        train_by_shares="shares" in options,
        train_group_exponent=float(options.get("group_exponent", DEFAULT_GROUP_EXPONENT)),
    )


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


def _scheme() -> dict[str, Any]:
    st.session_state.setdefault("train_scheme", UNICODE.name)
    scheme = st.selectbox(
        "Scheme",
        list(SCHEMES),
        help="\n".join(f"- **{name}.** {each.description}" for name, each in SCHEMES.items()),
        key="train_scheme",
        persist_state="session",
    )
    return {"scheme": scheme}


def _pattern() -> dict[str, Any]:
    pattern = st.selectbox(
        "Pattern",
        _PATTERNS,
        index=None,
        placeholder="GPT-2's",
        accept_new_options=True,
        help="The pre-tokenizer, which cuts text into words. Choose one, or type a regular "
        "expression of your own.",
        key="train_pattern",
        persist_state="session",
    )
    return {"pattern": pattern}


def _byte_fallback() -> dict[str, Any]:
    wanted = st.toggle(
        "Fall back to bytes",
        help="An unseen character is then written as its bytes, and not as the unknown token.",
        key="train_byte_fallback",
        persist_state="session",
    )
    return {"byte_fallback": wanted}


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
