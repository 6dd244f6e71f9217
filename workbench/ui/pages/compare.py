"""Compare: how does my tokenizer differ from GPT-4o's, Mistral's or any other?"""

import streamlit as st

from workbench.ui.compare.choice import (
    choose_tokenizers,
    matched_set_form,
    offer_matched_set,
    opened,
)
from workbench.ui.compare.one_text import one_text, open_text
from workbench.ui.widgets.controls import linked_as
from workbench.ui.widgets.corpus import shown_sample
from workbench.ui.widgets.corpus_picker import corpus_picker

MODES = {
    "Splits": "See how each tokenizer splits the same text. Brackets mark where they differ. "
    "Point at a token to see its id.",
    "Prompt": "See what a prompt costs with each model, and how it could cost less. The template "
    "is what a chat model adds around your messages.",
}

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Compare", anchor=False, width="content")
    mode = st.segmented_control(
        "Mode",
        list(MODES),
        default="Splits",
        required=True,
        label_visibility="collapsed",
        **linked_as("mode", "Splits", MODES),
    )
    st.caption(MODES[mode], width="stretch")
compared, notices, workspace = st.container(), st.container(), st.container()
if mode == "Prompt":
    # Imported late, so that the aligned view does not wait for pandas.
    from workbench.ui.compare.prompt import prompt_view

    with notices:
        offer_matched_set(None)
    with compared:
        names = choose_tokenizers(for_a_prompt=True)
    prompt_view(names)
else:
    corpus_side, training_side = st.columns(2, gap="large")
    with corpus_side:
        st.subheader("Your corpus", anchor=False)
        corpus = shown_sample(corpus_picker())
    with notices:
        offer_matched_set(corpus)
    with training_side:
        st.subheader("Same corpus, same size", anchor=False)
        st.caption("Train several algorithms on your corpus. 5% is held out to compare them on.")
        matched_set_form(corpus)
    with compared:
        chosen = opened(choose_tokenizers())
    with workspace:
        one_text(chosen)
    if corpus and len(chosen) > 1:
        st.subheader("On the whole corpus", anchor=False)
        # Imported late, so that the aligned view does not wait for pandas and Altair.
        from workbench.ui.compare.corpus import corpus_comparison

        corpus_comparison(chosen, corpus, open_text=open_text)
