"""From a finding to a saved vocabulary, in a real browser."""

import numpy as np
from playwright.sync_api import expect

import workbench as wb
from workbench.catalog.samples import sample_vocabulary

SAMPLE = sample_vocabulary("Sample: English")
PARENT, NAME = "A **doubled** one", "<i>mended</i>"


def button(scope, name):
    return scope.get_by_role("button", name=name).first


def test_stage_preview_save_and_diff(page, server):
    library = wb.Library(server.library)
    old = wb.Tokenizer([*SAMPLE.token_strings, "the_"], reserved=2)
    library.add(PARENT, old)
    page.goto(f"{server.url}/review")
    page.get_by_role("combobox", name="Vocabulary").click()
    page.get_by_role("option", name=PARENT).click()

    button(page, "Remove 1 entry").click()
    expect(page.get_by_text("0 added, 1 removed")).to_be_visible()
    words = page.get_by_role("textbox", name="Words that must stay whole")
    words.fill("Kubernetes")
    words.blur()
    expect(page.get_by_text("1 added, 1 removed")).to_be_visible()
    page.get_by_role("textbox", name="Name in the library").fill(NAME)
    button(page, "Save as a new vocabulary").click()
    expect(page.get_by_test_id("wb-success")).to_contain_text(NAME)
    new = library.open(NAME)
    assert (new.origin.parent, len(new.encode("Kubernetes"))) == (old.fingerprint, 1)

    page.get_by_text("Move embeddings from its parent").click()
    with page.expect_download() as download:
        button(page, "Download the id map").click()
    assert [new.token_strings[i] for i in np.load(download.value.path())] == old.token_strings

    page.get_by_role("link", name="Train").first.click()
    expect(page.get_by_text(f"Edited from {old.fingerprint[:12]}")).to_be_visible()
    expect(page.get_by_role("heading", name="Entries")).to_be_visible()
    page.get_by_role("link", name="Library").first.click()
    button(
        page.locator("[class*=st-key-vocabulary_]", has_text=f"Parent: {PARENT}"), "Diff"
    ).click()
    expect(page.get_by_role("dialog")).to_contain_text("1 added, 1 removed")
    library.delete(NAME)
    library.delete(PARENT)
