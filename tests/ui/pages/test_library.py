"""The Library page in a real browser."""

from playwright.sync_api import expect

import workbench as wb
from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary

VOCABULARY = sample_vocabulary(SAMPLE_VOCABULARIES[0])
NAME = "**mine** <i>/..</i>"


def card(page, name):
    return page.locator("[class*=st-key-vocabulary_]", has=page.get_by_text(name, exact=True))


def press(scope, label):
    scope.get_by_role("button", name=label, exact=True).click()


def test_import_rename_reload_download_and_delete(page, server):
    library = wb.Library(server.library)
    library.folder.mkdir(exist_ok=True)
    others = library.names()
    (library.folder / "broken.json").write_text('{"format"')
    page.goto(f"{server.url}/library")
    expect(card(page, "broken")).to_contain_text("is damaged")

    files = {"theirs.subwords": VOCABULARY.to_bytes(), "notes.txt": b"Buy milk\n"}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    expect(page.get_by_text("'notes.txt' is not a vocabulary")).to_be_visible()
    expect(card(page, "theirs")).to_contain_text("Imported from theirs.subwords")

    dialog = page.get_by_role("dialog")
    press(card(page, "theirs"), "Rename")
    dialog.get_by_label("New name").fill("Broken")
    press(dialog, "Save the name")
    expect(dialog).to_contain_text("already has 'broken'")
    dialog.get_by_label("New name").fill(NAME)
    press(dialog, "Save the name")
    expect(card(page, NAME)).to_be_visible()

    page.reload()
    press(card(page, NAME), "Export")
    dialog.get_by_role("combobox", name="Export format").click()
    page.get_by_role("option", name="tensor2tensor").click()
    dialog.get_by_text("Quote entries").click()
    press(dialog, "Verify and export")
    expect(dialog).to_contain_text("Corpus sample: the same ids on")
    expect(dialog.get_by_test_id("wb-notice")).to_contain_text("strips white space")
    with page.expect_download() as download:
        dialog.get_by_role("button", name="Download .subwords").click()
    assert download.value.path().read_bytes().startswith(b"<pad>_\n")
    assert wb.load(download.value.path()).token_strings == VOCABULARY.token_strings
    press(dialog, "Close")

    press(card(page, NAME), "Delete")
    press(dialog, "Keep it")
    expect(dialog).to_have_count(0)
    assert NAME in library
    press(card(page, NAME), "Delete")
    press(dialog, "Delete for good")
    expect(card(page, NAME)).to_have_count(0)
    assert library.path("broken").read_text() == '{"format"'
    library.delete("broken")
    assert library.names() == others
