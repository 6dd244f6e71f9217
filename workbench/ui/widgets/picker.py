"""The select box for the current tokenizer, and the control that adds to its choices."""

from collections.abc import Callable, Iterable

import streamlit as st

from workbench.errors import WorkbenchError, collect_notices
from workbench.tokens import Encoder
from workbench.ui.session import state
from workbench.ui.widgets import messages
from workbench.ui.widgets.importing import import_form

_KEY, _REFUSED = "tokenizer_picker", "picker_refused"
ABOUT_THE_LIST = (
    "The list has the samples, your own tokenizers and the known models. Type a name, such as "
    "gpt-4o or qwen3. A model's tokenizer is downloaded when you first choose it."
)


def tokenizer_picker() -> Encoder | None:
    """Let the user choose, and open the choice. If that fails, show why and return None."""
    choose_among_all()
    return open_chosen()


def picker_and_notices() -> tuple[Encoder | None, list[str]]:
    """For a tall form, which shows the tokenizer's notices after its controls."""
    choose_among_all()
    with st.container(), messages.reporting(), collect_notices() as notices:
        return state.current_tokenizer(), notices
    offer_twin(state.current_tokenizer_name(), state.choose_tokenizer)
    return None, notices


def choose_among_all() -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    box = row.container()
    with row:
        if added := add_tokenizer(key="picker_add"):
            state.choose_tokenizer(added)
    st.session_state[_KEY] = state.current_tokenizer_name()
    box.selectbox(
        "Tokenizer",
        list(state.tokenizers()),
        key=_KEY,
        on_change=_choose,
        accept_new_options=True,
        placeholder="Choose or type a name",
        help=ABOUT_THE_LIST,
    )
    show_refused()


def _choose() -> None:
    for name in listed_names([st.session_state[_KEY] or ""]):
        state.choose_tokenizer(name)


def listed_names(typed: Iterable[str]) -> list[str]:
    """For a picker's callback. `show_refused` then says why any name was left out."""
    names = []
    for name in filter(None, typed):
        try:
            names.append(state.listed_name(name))
        except WorkbenchError as error:
            st.session_state[_REFUSED] = error.message
    return list(dict.fromkeys(names))


def show_refused() -> None:
    if refusal := st.session_state.pop(_REFUSED, None):
        messages.error(refusal)


def open_chosen() -> Encoder | None:
    with st.container(), messages.reporting():
        return state.current_tokenizer()
    offer_twin(state.current_tokenizer_name(), state.choose_tokenizer)
    return None


def offer_twin(failed: str, choose: Callable[[str], None]) -> None:
    if twin := state.twin_of(failed):
        st.button(f"Use {twin} in place of {failed}", on_click=choose, args=(twin,))


def offer_review(label: str) -> None:
    """A link would not do: each page has its own example until a tokenizer is chosen."""
    if st.button(label, type="tertiary", icon=":material/fact_check:"):
        state.choose_tokenizer(state.current_tokenizer_name())
        st.switch_page(state.page_file("review"))


def add_tokenizer(*, key: str) -> str | None:
    """A button that opens the import form. On the run that adds one, it returns its name."""
    with st.popover("Add", icon=":material/add:", key=f"{key}_popover"), st.container(width=440):
        return import_form(key=key, keep_outcomes=True)
