"""The Train page in a real browser."""

import re

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import workbench as wb
from tests.material import ROOT
from tests.ui.library_page import row
from tests.ui.long_work import finished
from tests.ui.shown_code import code_in
from workbench.text.samples import SAMPLES
from workbench.ui.session.state import EXAMPLES

CSV = "Download this list as CSV"


def open_train(page, server):
    page.goto(f"{server.url}/train")
    expect(page.get_by_label("Search the tokens")).to_be_visible()


def upload(page, path, content):
    path.write_bytes(content)
    page.get_by_text("Upload files").click()
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text(f"{path.name} ({len(content):,} bytes)")).to_be_visible()


def fill(page, label, value):
    field = page.get_by_label(label, exact=True)
    field.fill(value)
    field.blur()


def choose_subword(page):
    page.get_by_text("Algorithm and scheme").click()
    page.get_by_role("radiogroup", name="Algorithm").get_by_text("subword", exact=True).click()


def train(page):
    page.get_by_role("button", name="Train", exact=True).click()


@pytest.mark.filterwarnings("ignore:The vocabulary has")
def test_upload_train_see_and_download(page, server, tmp_path):
    texts = list(SAMPLES["english"].corpus())[:60]
    rows = "".join('x,"{}"\n'.format(text.replace('"', '""')) for text in texts)
    open_train(page, server)
    upload(page, tmp_path / "essays.csv", f"text,essay\n{rows}".encode())
    page.get_by_role("combobox", name="Text column").click()
    page.get_by_role("option", name="essay").click()
    choose_subword(page)
    fill(page, "Vocabulary size", "700")
    page.get_by_text("Special tokens and chat").click()
    fill(page, "More reserved tokens, one per line", "<S>")
    page.get_by_text("More settings").click()
    fill(page, "Maximum subtoken length", "9")
    fill(page, "Held out, %", "5")

    page.get_by_role("link", name="Library").click()
    expect(page.get_by_text("Published models")).to_be_visible()
    page.get_by_role("link", name="Train").click()
    page.get_by_role("button", name="Train", exact=True).dblclick()
    saved = page.get_by_test_id("wb-success")
    expect(saved).to_contain_text("“essays.csv subword 700”", timeout=120_000)
    expect(saved).to_be_in_viewport()

    expected = wb.train(
        texts,
        700,
        "subword",
        hold_out=0.05,
        reserved_tokens=["<pad>", "<EOS>", "<S>"],
        maximum_subtoken_length=9,
    )
    size = f"{expected.vocab_size:,}"
    expect(page.get_by_text(f"{size} tokens. Trained on essays.csv: 60 documents")).to_be_visible()
    page.get_by_role("tab", name="The search for a threshold").click()
    expect(page.get_by_text(f"Threshold {expected.origin.threshold} came nearest")).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart")).to_be_visible()
    page.get_by_role("tab", name="Tokens").click()
    cells = page.get_by_test_id("wb-tokens").locator("[aria-label]")
    first_ids = expected.encode(EXAMPLES["Prose"])[:3]
    for position, token_id in enumerate(first_ids):
        label = re.compile(rf"\bid {token_id}\b")
        expect(cells.nth(position)).to_have_attribute("aria-label", label)
    fill(page, "Search the tokens", "<s>")
    expect(page.get_by_text(f"1 of {size} tokens")).to_be_visible()
    page.get_by_role("button", name="Verify and export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download .json").click()
    assert download.value.suggested_filename == "essays.csv subword 700.json"
    assert wb.load(download.value.path()).token_strings == expected.token_strings
    assert wb.Library(server.library).open("essays.csv subword 700").origin.corpus.hold_out == 0.05


def test_another_algorithm_trains_with_a_chain_of_steps_and_only_its_own_settings():
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.switch_page("workbench/ui/pages/train.py").run()
    app.radio("train_algorithm").set_value("subword").run()
    app.number_input("train_minimum").set_value(3)
    app.radio("train_algorithm").set_value("word")
    for step in ("nfc", "lowercase", "tokenize"):
        app.selectbox("train_new_step").set_value(step).run()
    app.button("train_step_3_Up").click().run()
    app.button("train_step_1_Remove").click().run()
    app.text_input("train_step_2_datasets").set_value("web, notices").run()
    assert any("lowercase removes capitals" in html.proto.body for html in app.get("html"))
    assert "--step=tokenize '--step=lowercase::notices|web'" in code_in(app)[0].value
    assert "threshold" not in code_in(app)[0].value
    next(button for button in app.button if button.label == "Train").click().run()
    finished(app)
    assert any("word. Text steps: tokenize, lowercase::notices|web." in t.value for t in app.text)
    assert [button.label for button in app.get("download_button")] == ["SVG", CSV]
    finished(app.button(key="train_verify").click().run())
    assert [button.label for button in app.get("download_button")] == ["SVG", "Download .json", CSV]
    app.selectbox(key="train_format").select("csv").run()
    assert [button.label for button in app.get("download_button")] == ["SVG", CSV]


def test_cancel_after_a_reload_saves_nothing(page, server, tmp_path):
    open_train(page, server)
    upload(page, tmp_path / "long.txt", b"a\n" * 10_000_000)
    train(page)
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_in_viewport()
    page.reload()
    cancel.click()
    expect(page.get_by_test_id("wb-notice").filter(has_text="cancelled")).to_be_visible()
    assert not any(name.startswith("long.txt") for name in wb.Library(server.library).names())


def test_a_training_that_ends_while_on_library_gets_its_row_there(page, server, tmp_path):
    open_train(page, server)
    upload(page, tmp_path / "late.txt", b"a\n" * 10_000_000)
    fill(page, "Name in the library", "Late")
    train(page)
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_in_viewport()
    page.get_by_role("link", name="Library").click()
    expect(page.get_by_text("Published models")).to_be_visible()
    expect(row(page, "Late")).to_be_visible(timeout=120_000)
    expect(page.get_by_text("Saved in the library as “Late”")).to_be_in_viewport()
    wb.Library(server.library).delete("Late")


def test_bad_input_is_named_and_a_missed_size_is_explained(page, server, tmp_path):
    before = wb.Library(server.library).names()
    open_train(page, server)
    error = page.get_by_test_id("wb-error")
    upload(page, tmp_path / "photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    expect(error).to_contain_text("photo.png")
    page.get_by_text("Paste text").click()
    expect(error).to_have_count(0)
    train(page)
    expect(error).to_contain_text("no text to train on")

    fill(page, "Your text, one document per line", "the cat sat")
    fill(page, "Vocabulary size", "0")
    train(page)
    expect(error).to_contain_text("The size is 0")
    choose_subword(page)
    fill(page, "Vocabulary size", "900")
    page.get_by_text("More settings").click()
    fill(page, "Minimum threshold", "9")
    fill(page, "Maximum threshold", "3")
    train(page)
    expect(error).to_contain_text("Swap them")
    assert wb.Library(server.library).names() == before

    fill(page, "Minimum threshold", "1")
    train(page)
    expect(page.get_by_text("The corpus is too small for more")).to_be_visible(timeout=120_000)
