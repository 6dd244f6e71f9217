import re

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.util import patch_config_options

from tests.material import ROOT


@pytest.mark.parametrize(("address", "offered"), [("127.0.0.1", True), ("0.0.0.0", False)])
def test_a_classrooms_visitor_is_offered_no_weights(address, offered):
    with patch_config_options({"server.address": address}):
        app = AppTest.from_file(ROOT / "app.py", default_timeout=90)
        assert not app.switch_page("workbench/ui/pages/explore.py").run().exception
    assert app.multiselect(key="explore_others")
    assert ("Check the embeddings" in [button.label for button in app.button]) == offered


def test_searching_filtering_and_a_cards_link(server, page):
    page.goto(f"{server.url}/explore?tokenizer=Sample: 12 languages")
    rows, card = page.locator(".tb-rows tr:has(td)"), page.get_by_label("The chosen token")
    box, scripts = page.get_by_label("Search the tokens"), page.locator(".tb-scripts")
    scripts.get_by_role("button", name="Cyrillic").click(timeout=90_000)
    expect(rows.filter(has_not_text="Cyrillic")).to_have_count(0)
    expect(rows.first).to_be_visible()
    scripts.get_by_role("button", name="Cyrillic").click()

    box.fill("kingdomz")
    expect(page.locator(".tb-said")).to_contain_text("The tokenizer cuts it as k")
    box.clear()
    page.get_by_label("Regular expression").check()
    box.press_sequentially("^(the")
    expect(page.locator(".tb-said")).to_contain_text("does not compile")
    expect(page).to_have_url(re.compile("explore_search=%5E%28the"))
    page.reload()
    expect(box).to_have_value("^(the")
    box.fill("^the $")
    expect(rows).to_have_count(1)
    expect(card).to_contain_text("74 68 65 20")

    page.get_by_test_id("stTopNavLink").filter(has_text="Library").click()
    expect(page.get_by_role("heading", name="Library")).to_be_visible()
    page.get_by_test_id("stTopNavLink").filter(has_text="Explore").click()
    expect(box).to_have_value("^the $")
    card.get_by_role("link", name="Link to this token").click()
    expect(box).to_have_value("")
    expect(card).to_contain_text("74 68 65 20")
    expect(page).to_have_url(re.compile(r"explore_token=\d+"))
    expect(page.locator(".wb-notice")).to_have_count(0)
