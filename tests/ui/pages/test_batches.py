"""The Batches page: one journey in a real browser, and the rarer settings without one."""

import runpy
import zipfile

from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from tests.material import ROOT
from tests.ui.pages.test_compare import said
from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.text.sources import Upload

PAGE = str(ROOT / "workbench" / "ui" / "pages" / "batches.py")


def opened(**session):
    app = AppTest.from_file(PAGE, default_timeout=90)
    for key, value in session.items():
        app.session_state[key] = value
    assert not app.run().exception
    return app


def test_from_the_example_to_loaded_arrays(server, page, tmp_path, monkeypatch):
    page.goto(f"{server.url}/batches")
    counts = page.get_by_test_id("wb-counts")
    page.locator(".st-key-batch_heat_map .mark-rect.role-mark path").first.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("Label'delivery' (1)")

    length = page.get_by_role("spinbutton", name="Maximum length")
    page.get_by_role("button", name="Use 80").click()
    expect(length).to_have_value("80")
    expect(counts).to_contain_text("Rows cut1 (0.3%)")
    page.get_by_text("Splits", exact=True).click()
    test = {"name": "t.csv", "mimeType": "text/csv", "buffer": b"text,label\nHi,<b>new</b>\n"}
    page.locator(".st-key-batch_test_drop input").set_input_files(test)
    expect(page.get_by_text("train split has never seen the label '<b>new</b>'")).to_be_visible()

    page.get_by_role("link", name="Library").click()
    expect(counts).to_have_count(0)
    page.get_by_role("link", name="Batches").click()
    expect(length).to_have_value("80")
    expect(counts).to_contain_text("Rows301")
    page.get_by_role("button", name="Write the arrays").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download batches.zip").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)
    (tmp_path / "load.py").write_text(page.locator("code", has_text="import").inner_text())
    monkeypatch.chdir(tmp_path)
    loaded = runpy.run_path("load.py")
    data = loaded["data"]
    assert data["input_ids"].shape == (270, 80)
    first = data["input_ids"][0][data["special_tokens_mask"][0] == 0].tolist()
    assert sample_vocabulary(SAMPLE_VOCABULARIES[0]).decode(first).startswith("Out for delivery")
    assert loaded["labels"][data["labels"][0]] == "delivery"


def test_a_refusal_leaves_the_controls_usable():
    app = opened(batch_truncation="windows", batch_stride=40)
    assert "would never advance" in said(app, "error")
    app.number_input(key="batch_stride").set_value(4).run()
    app.number_input(key="batch_max_length").set_value(None).run()
    assert not app.exception
    assert not said(app, "error")
    assert "--max-length=none --truncation=windows --stride=4" in app.code[0].value


def test_the_visitors_own_table_replaces_the_example():
    upload = Upload("mine.csv", b"text,label\n=a b c d,=x\n=a b c e,y\n,y\n")
    app = opened(corpus_way="Upload files", corpus_uploads=[upload], batch_max_length=3)
    assert "Groups whose labels differ: 1" in said(app, "notice")
    assert any(list(t.value.get("Label", ())) == ["'=x", "y"] for t in app.dataframe)
    next(radio for radio in app.radio if radio.label == "It holds").set_value(
        "One tag a word"
    ).run()
    assert "4 words and 1 tags" in said(app, "error")
