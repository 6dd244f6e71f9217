import re
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import workbench as wb
from tests.material import ROOT
from tests.ui.long_work import finished
from workbench.ui.session.state import EXAMPLES


def opened(page, **query):
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.switch_page(f"workbench/ui/pages/{page}.py")
    app.query_params.update(query)
    app.run()
    assert not app.exception
    return app


def said(app):
    return " ".join(html.proto.body for html in app.get("html") if '"wb-notice"' in html.proto.body)


def shared(app):
    app.session_state["share"] = True
    app.run()
    query = parse_qs(urlsplit(app.code[0].value).query)
    query.pop("tab", None)
    return query


def test_a_prompts_link_has_its_mode_and_tokenizers():
    query = {"mode": ["Prompt"], "tokenizer": ["Sample: 12 languages"]}
    app = opened("compare", **query)
    assert app.number_input(key="prompt_price_Sample: 12 languages")
    app.session_state["share"] = True
    link = next(code.value for code in app.run().code if "mode=" in code.value)
    assert parse_qs(urlsplit(link).query).items() >= query.items()


def test_a_released_review_link_keeps_the_filters_that_remain():
    app = opened("review", review_entries_kind="text", review_entries_search="king")
    assert finished(app).session_state["review_entries_search"] == "king"
    assert not app.exception


def test_compare_and_learn_come_back_as_they_were_linked():
    compared = ["bpe 2050, English prose", "Sample: 12 languages"]
    assert shared(opened("compare", tokenizer=compared, text="a b")) == {
        "tokenizer": compared,
        "text": ["a b"],
    }
    app = opened("learn", step="growth", text="red fox red hen")
    assert app.text_area[0].value == "red fox red hen"
    assert shared(app) == {"step": ["growth"], "lesson_corpus_text": ["red fox red hen"]}


@pytest.mark.parametrize(
    ("page", "query", "words"),
    [
        ("inspect", {"tokenizer": "Nobody's"}, "this server does not have"),
        ("inspect", {"text": "cut \ufffd"}, "empty or damaged"),
        ("inspect", {"colour": "red"}, "parts of the link: colour"),
        ("learn", {"step": "tenth"}, "no step"),
    ],
)
def test_a_damaged_link_opens_on_the_example_with_a_notice(page, query, words):
    app = opened(page, **query)
    assert words in said(app)
    if page == "inspect":
        assert app.session_state.edited_text.text == EXAMPLES["Prose"]


def test_a_link_says_what_it_cannot_carry():
    app = opened("inspect", text="long " * 900)
    app.session_state["offered_tokenizers"] = {"Mine": wb.train(["a b"], 8, "word")}
    app.session_state["current_tokenizer"] = "Mine"
    app.run()
    assert shared(app) == {"kept": ["tokenizer", "text"]}
    assert "too long for a link" in said(app)
    assert "“Mine” is private" in said(app)


def test_the_view_outlasts_a_reload_and_a_restart_in_a_browser(page, start_server):
    server = start_server()
    text = "Tea & cake? 100% + 🦉 #1"
    page.goto(f"{server.url}/?tokenizer=Sample%3A%2012%20languages")
    page.get_by_test_id("wb-editor").fill(text)
    expect(page.get_by_test_id("wb-tokens")).to_have_attribute("data-characters", str(len(text)))
    with page.expect_download() as download:
        page.get_by_role("button", name="SVG").click()
    assert "🦉" in ElementTree.parse(download.value.path()).getroot().itertext()
    page.get_by_text("Large type").click()
    expect(page.locator("html")).to_have_css("font-size", "22.4px")
    history = page.evaluate("history.length")
    page.get_by_text("Show ids").click()
    expect(page).to_have_url(re.compile("show_ids=true"))
    page.get_by_test_id("wb-editor").fill(text := f"{text} (it's typed)")
    expect(page).to_have_url(re.compile("typed%29$"))
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_test_id("stPopoverBody").locator("code")).to_have_text(page.url)
    page.keyboard.press("Escape")
    assert page.evaluate("history.length") == history

    # Only the server keeps a text this long, and only the typing shortcut tells it of this one.
    page.get_by_test_id("wb-editor").fill(text := "🦉 " * 300)
    expect(page.get_by_test_id("wb-tokens")).to_have_attribute("data-characters", str(len(text)))
    expect(page).to_have_url(re.compile("kept=text"))
    server.restart()
    page.reload()
    expect(page.get_by_test_id("wb-editor")).to_have_value(text)
    expect(page.get_by_role("switch", name="Show ids")).to_be_checked()
    expect(page.get_by_text("Trained on Twelve languages").first).to_be_visible()
    expect(page.locator("html")).to_have_css("font-size", "22.4px")


def test_a_restored_choice_reaches_the_very_next_page(page, server):
    page.goto(f"{server.url}/train?corpus_sample=support_tickets")
    sample = page.get_by_role("combobox", name="Sample corpus")
    expect(page.get_by_label("Search the tokens")).to_be_visible()
    chosen = sample.input_value()
    page.get_by_test_id("stTopNavLink").filter(has_text="Review").click()
    expect(page.get_by_role("heading", name="Findings")).to_be_visible()
    expect(sample).to_have_value(chosen)


def test_two_tabs_keep_their_own_texts_and_a_page_its_controls(page, server):
    long, second = "long text " * 700, page.context.new_page()
    for tab, text in ((page, long), (second, "other " * 900)):
        tab.goto(server.url)
        tab.get_by_test_id("wb-editor").fill(text)
        expect(tab).to_have_url(re.compile("kept=text"))
        tab.get_by_text("Show ids").click()
        expect(tab).to_have_url(re.compile("show_ids=true"))
    for _ in range(2):
        page.reload()
        expect(page.get_by_test_id("wb-editor")).to_have_value(long)

    page.get_by_test_id("stTopNavLink").filter(has_text="Train").click()
    size = page.get_by_role("spinbutton").first
    size.fill("777")
    size.press("Enter")
    expect(page).to_have_url(re.compile("train_size=777"))
    page.get_by_test_id("stTopNavLink").filter(has_text="Inspect").click()
    expect(page.get_by_role("switch", name="Show ids")).to_be_checked()
    expect(page).to_have_url(re.compile("show_ids=true"))
    assert "train_size" not in page.url
    page.go_back()
    expect(size).to_have_value("777")
    page.reload()
    expect(size).to_have_value("777")
