"""What each page opens on, and choosing a known model by its name."""

import re

import pytest
from streamlit.testing.v1 import AppTest

import workbench as wb
from tests.material import ROOT
from workbench import hosting
from workbench.errors import HubError
from workbench.tokenizers.samples import OPENING_SAMPLE, sample_vocabulary
from workbench.ui.session import state

pytestmark = pytest.mark.usefixtures("real_examples")


def opened(page, **query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    app.query_params.update(query)
    if page:
        app.switch_page(str(state.page_file(page)))
    assert not app.run().exception
    return app


def said(app):
    return " ".join(element.proto.body for element in app.get("html"))


def press(app, start):
    next(button for button in app.button if button.label.startswith(start)).click().run()
    assert not app.exception


@pytest.mark.parametrize("name", ["mistral", "mistral-7b", OPENING_SAMPLE])
def test_the_opening_text_is_true_of_its_picture(name):
    encoder = sample_vocabulary(name) if name == OPENING_SAMPLE else wb.load(name)
    text = state.EXAMPLES["Prose"]
    pieces = encoder.split(text)

    def within(word):
        return [p for p in pieces if p.start < word.end() and word.start() < p.end]

    claim = re.search("The words .* kept whole", text)
    for word in re.compile(r"\w+").finditer(text, *claim.span()):
        assert len(within(word)) == 1, word[0]
    assert len(within(re.search("unputdownable", text))) > 2
    owl = within(re.search("🦉", text))
    assert len(owl) > 1
    assert {"escape", "byte"} & {piece.kind for piece in owl}


def test_inspect_opens_on_mistral_with_ours_one_click_away():
    app = opened("")
    assert app.selectbox("tokenizer_picker").value == "Mistral"
    app.toggle("as_chat").set_value(True).run()
    assert app.toggle("recognise_specials_True").value
    press(app, "See ours")
    assert app.selectbox("tokenizer_picker").value == OPENING_SAMPLE
    assert app.query_params["tokenizer"] in (OPENING_SAMPLE, [OPENING_SAMPLE])


def test_a_gated_model_offers_its_open_twin(monkeypatch):
    def fetch(name, progress):
        progress("Fetching", 0.5)
        if "llama" in name:
            raise HubError("It is gated.")
        return sample_vocabulary(OPENING_SAMPLE)

    monkeypatch.setattr(state, "load_named", fetch)
    monkeypatch.setattr(state, "_MODELS", type(state._MODELS)(99, len, fewest=1))
    monkeypatch.setattr(state, "_failed", {})
    app = opened("")
    app.selectbox("tokenizer_picker").set_value("Llama 3.1").run()
    assert "It is gated." in said(app)
    press(app, "Use SmolLM3")
    assert app.selectbox("tokenizer_picker").value == "SmolLM3"
    app = opened("compare", tokenizer=["Llama 3.1", OPENING_SAMPLE])
    press(app, "Use SmolLM3")
    assert app.multiselect("compare_box").value == ["SmolLM3", OPENING_SAMPLE]


def typing_page(typed):
    import streamlit as st

    from workbench.ui.widgets.picker import listed_names, show_refused

    st.session_state["found"] = listed_names(typed)
    show_refused()


@pytest.mark.parametrize(
    ("typed", "classroom", "found", "refusal"),
    [
        (["gpt-4o-mini", "llama-3.1", "GPT4o"], "", ["GPT-4o", "Llama 3.1"], ""),
        (["claude"], "", [], "not published"),
        (["qwn3"], "", [], "Qwen 3"),
        (["llama3.1", "qwen3"], "1", ["Qwen 3"], "SmolLM3 has the same vocabulary"),
        (["org/model"], "1", [], "The list has no"),
    ],
)
def test_what_is_typed_into_a_picker(typed, classroom, found, refusal, monkeypatch):
    monkeypatch.setenv(hosting.CLASSROOM_VARIABLE, classroom)
    app = AppTest.from_function(typing_page, args=(typed,), default_timeout=60).run()
    assert app.session_state["found"] == found
    assert refusal in said(app)


def test_a_link_to_a_library_tokenizer_with_a_models_name_still_opens_it():
    wb.Library().add("Qwen 3", sample_vocabulary("Sample: English"))
    app = opened("", tokenizer="Qwen 3")
    assert "Qwen 3 (published)" in app.selectbox("tokenizer_picker").options
    assert any("tensor2tensor" in text.value for text in app.text)


def test_compare_opens_on_ours_beside_published_ones():
    app = opened("compare")
    assert app.multiselect("compare_box").value == [OPENING_SAMPLE, "Mistral 7B v0.1", "Mistral"]
    assert not app.query_params
    press(app, "Compare four")
    assert len(app.query_params["tokenizer"]) == len(app.multiselect("compare_box").value) == 4


def test_review_opens_on_a_finding_and_keeps_its_corpus():
    app = opened("review")
    assert app.selectbox("tokenizer_picker").value == "Mistral 7B v0.1"
    assert "Devanagari" in said(app)
    app.selectbox("tokenizer_picker").set_value(OPENING_SAMPLE).run()
    assert app.selectbox("corpus_sample").value == "parallel"
    assert "corpus_sample" in app.query_params


def test_adapt_opens_on_a_real_tokenizer_with_its_models_width():
    app = opened("adapt")
    assert app.selectbox("tokenizer_picker").value == "Mistral 7B v0.1"
    assert float(app.metric[0].delta.rstrip("%")) < -15
    assert next(box for box in app.number_input if box.label == "Embedding size").value == 4096


def test_a_prompts_example_has_only_real_models():
    chosen = opened("compare", mode="Prompt").multiselect("compare_box").value
    assert chosen == ["Mistral 7B v0.1", "Mistral"]


def test_explore_hands_its_example_to_review():
    app = opened("explore")
    press(app, "Find garbled")
    assert (app.title[0].value, app.selectbox("tokenizer_picker").value) == ("Review", "Mistral")


def test_a_link_takes_a_known_models_short_name():
    app = opened("", tokenizer="mistral-7b")
    assert app.selectbox("tokenizer_picker").value == "Mistral 7B v0.1"
