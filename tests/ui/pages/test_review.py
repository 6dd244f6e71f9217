"""The Review page: one journey in a real browser, and the rest without one."""

import json

from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import workbench as wb
from tests.material import ROOT
from tests.ui.shown_code import code_in

PAGE = str(ROOT / "workbench" / "ui" / "pages" / "review.py")
LINE = "the <img src=x> **ferry** was late 🦉"


def test_another_kind_of_tokenizer_is_reviewed_without_a_corpus():
    app = AppTest.from_file(PAGE, default_timeout=90)
    app.session_state["offered_tokenizers"] = {"words": wb.train(["a b"], 6, algorithm="word")}
    app.session_state["current_tokenizer"] = "words"
    app.session_state["corpus_way"] = "Paste text"
    assert not app.run().exception
    shown = "".join(element.proto.body for element in app.get("html"))
    assert ("wb-verdict" in shown, "wb-skipped" in shown, "wb-metrics" in shown) == (1, 1, 0)
    # Beside the corpus, whose list of files would push it off the first screen.
    assert any("wb-verdict" in each.proto.body for each in app.columns[0].get("html"))
    app.number_input(key="review_threshold_longest_word").set_value(7).run()
    assert code_in(app)[-1].value == "workbench review vocabulary.json --threshold=longest_word=7"


def test_from_the_verdict_to_the_report(server, page, tmp_path):
    page.goto(f"{server.url}/review")
    expect(page.get_by_test_id("wb-verdict")).to_contain_text("grade", timeout=90_000)
    page.get_by_role("tab", name="Charts").click()
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(4)
    page.get_by_role("tab", name="Every token").click()

    page.get_by_text("Paste text").click()
    page.get_by_label("Your text, one document per line").fill(f"{LINE}\nthe end")
    page.keyboard.press("Control+Enter")
    usage = page.get_by_test_id("wb-usage")
    expect(usage).to_contain_text("of 2 documents")
    page.get_by_label("Search the tokens").fill("the_")
    page.keyboard.press("Enter")
    expect(usage).to_contain_text("Used 2 times, in 2 of 2 documents")
    expect(usage).to_contain_text(LINE)
    expect(usage.locator("mark").first).to_have_text("the")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download as JSON").click()
    record = json.loads(download.value.path().read_bytes())
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    download.value.save_as(report := tmp_path / "review.html")

    page.locator(".tb-rows").get_by_role("checkbox").first.check()
    page.locator(".st-key-review_explorer").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Save as a new tokenizer")).to_be_visible()

    tab, requests = page.context.new_page(), []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(report.as_uri())
    expect(tab.locator("body")).to_contain_text(record["corpus"]["fingerprint"])
    assert (tab.locator("figure svg").count(), requests) == (4, [report.as_uri()])


def test_a_remedy_far_down_the_page_opens_train_at_its_top(server, page):
    page.goto(f"{server.url}/review")
    page.get_by_text("Paste text").click(timeout=90_000)
    page.get_by_label("Your text, one document per line").fill("नमस्ते दुनिया\n" * 50)
    page.keyboard.press("Control+Enter")
    remedy = page.get_by_role("button", name="Train a new one").first
    remedy.evaluate("button => button.scrollIntoView()")
    remedy.click()
    expect(page.get_by_role("heading", name="Tokens", exact=True)).to_be_visible(timeout=60_000)
    expect(page.get_by_role("heading", name="Train")).to_be_in_viewport()
