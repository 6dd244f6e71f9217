"""Compare: how does my tokenizer differ from GPT-2's, BERT's or any other?"""

import streamlit as st

from workbench.tokens import Encoder
from workbench.ui.compare.choice import choose_tokenizers
from workbench.ui.compare.matched import matched_set_form, offer_matched_set
from workbench.ui.server.classroom import visitor_limits
from workbench.ui.server.classroom.rules import check_typed
from workbench.ui.session import state
from workbench.ui.session.examples import EXAMPLES
from workbench.ui.widgets.aligned_view import aligned_view
from workbench.ui.widgets.corpora.first_part import shown_first_part
from workbench.ui.widgets.corpus_picker import corpus_picker
from workbench.ui.widgets.live.editor import live_editor
from workbench.ui.widgets.messages import reporting


def use_example() -> None:
    if name := st.session_state["compare_example"]:
        state.set_text(EXAMPLES[name])
        st.session_state["compare_example"] = None


def open_text(text: str) -> None:
    state.set_text(text)
    st.session_state["compare_opened"] = st.session_state.get("compare_opened", 0) + 1


@st.fragment
@visitor_limits()
def one_text(encoders: dict[str, Encoder]) -> None:
    """All that a keystroke changes. It runs alone, outside the frame's own `reporting`."""
    with reporting():
        text = live_editor("Text", state.current_draft(), key="compare_editor")
        check_typed(text)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.pills(
                "Try an example",
                list(EXAMPLES),
                key="compare_example",
                on_change=use_example,
                label_visibility="collapsed",
            )
            show_ids = st.toggle("Show ids", key="show_ids", persist_state="session")
        opened = st.session_state.get("compare_opened", 0)
        aligned_view(encoders, text, key="aligned", show_ids=show_ids, reveal=opened)


st.title("Compare", anchor=False)
st.caption(
    "One text, with a row for each tokenizer. Brackets mark where their cuts differ. "
    "Type, and point at a piece to see its id and its entry."
)
lineup, news, workspace = st.container(), st.container(), st.container()
corpus_side, training_side = st.columns(2, gap="large")
with corpus_side:
    st.subheader("Your corpus", anchor=False)
    corpus = shown_first_part(corpus_picker())
with news:
    offer_matched_set(corpus)
with training_side:
    st.subheader("Same corpus, same size", anchor=False)
    st.caption("For a fair comparison, train each algorithm alike, with 5% of the text held out.")
    matched_set_form(corpus)
with lineup:
    chosen = choose_tokenizers()
with workspace:
    one_text(chosen)
if corpus and len(chosen) > 1:
    st.subheader("On the whole corpus", anchor=False)
    # Imported late, so that the aligned view does not wait for pandas and Altair.
    from workbench.ui.compare.corpus import corpus_comparison

    corpus_comparison(chosen, corpus, open_text=open_text)
