"""Markup, control codes and path parts that users give take no effect in any page or command."""

import csv
import io
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.ui.accessibility import serious_findings
from tests.ui.library_page import chosen, row
from workbench.cli import main
from workbench.errors import collect_notices
from workbench.ui.app import _PAGES

MARKUP = "**bait** ![bait](//example.invalid/a) <img src=//example.invalid/b><u>bait</u>"
NAME = f"../{MARKUP}"
CODES = "\x1b[35mbait\x07\x9b\u202e"
BAIT = f"{NAME} {CODES} [blink]bait"
# What the bait would become, were it obeyed.
# A token's own link has its tokenizer's name in the query.
EFFECTS = (
    "[src*='example.invalid'], [href*='example.invalid']:not([href^='explore?']), "
    ":is(strong, u):text-is('bait')"
)
PENDING = "[data-testid=stSkeleton], [class*=st-key-wb-job-] [class*=_progress]"


@pytest.fixture(scope="module")
def table():
    rows = [(f"{BAIT} {i}", f"{BAIT}{i % 2}", f"{i}") for i in range(40)]
    csv.writer(text := io.StringIO()).writerows([(f"text {BAIT}", "label", f"n {BAIT}"), *rows])
    return text.getvalue().encode()


@pytest.fixture(scope="module")
def encoder():
    with collect_notices():
        return wb.train([BAIT] * 9, 100, "subword")


def settled(page, sign):
    """Wait for the run that draws `sign` and its jobs to end, and for what they drew to load."""
    expect(sign).to_be_visible()
    # A job's end starts another run, which dims the page, so all must hold at one moment.
    page.wait_for_function(
        """(pending) => document.querySelector("[data-test-script-state=notRunning]")
          && !document.querySelector(pending)
          && ![...document.querySelectorAll("[data-stale=true]")].some((e) => e.checkVisibility())
        """,
        arg=PENDING,
    )


def test_every_page_and_a_restart(page, server, table, encoder):
    strangers = []

    def refuse(route):
        strangers.append(route.request.url)
        route.abort()

    page.context.route(lambda url: urlsplit(url).netloc != urlsplit(server.url).netloc, refuse)
    library = wb.Library(server.library)
    library.add(NAME, encoder)
    library.add(f"{NAME} cut", encoder)
    library.path(f"{NAME} cut").write_text("{")
    try:
        page.goto(f"{server.url}/library")
        expect(row(page, f"{NAME} cut")).to_contain_text("is damaged")
        chosen(page, NAME).get_by_role("button", name="Inspect").click()
        page.get_by_test_id("wb-editor").fill(BAIT)
        expect(page.get_by_test_id("wb-tokens")).to_have_attribute(
            "data-characters", str(len(BAIT))
        )
        assert page.locator(EFFECTS).count() == 0
        page.get_by_role("link", name="Train").first.click()
        page.get_by_text("Upload files").click()
        upload = {"name": f"{BAIT}.csv", "mimeType": "text/csv", "buffer": table}
        page.locator("input[type=file]").first.set_input_files(upload)
        settled(page, column := page.get_by_role("combobox", name="Text column"))
        column.click()
        column.fill("text ../")
        page.get_by_role("option", name="text ../").click()
        expect(page.get_by_test_id("wb-error")).to_have_count(0)
        for path, title, _ in _PAGES:
            page.get_by_role("link", name=title).first.click()
            page.wait_for_url(re.compile(rf"/{'' if path == _PAGES[0][0] else path}(\?.*)?$"))
            heading = page.get_by_role("heading", name=title, exact=True, level=1)
            settled(page, page.get_by_test_id("wb-lesson-title") if path == "learn" else heading)
            assert page.get_by_test_id("wb-error").count() == 0, title
            # This walk is shared, as loading the pages is the costly part.
            assert serious_findings(page) == [], title
            tabs = page.get_by_role("tab")
            for turn in range(tabs.count() or 1):
                if turn and turn < tabs.count() and tabs.nth(turn).is_visible():
                    tabs.nth(turn).click()
                    expect(tabs.nth(turn)).to_have_attribute("aria-selected", "true")
                    panel = page.locator(f"[id='{tabs.nth(turn).get_attribute('aria-controls')}']")
                    settled(page, panel.locator("[data-testid=stElementContainer]:visible").first)
                assert page.locator(EFFECTS).count() == 0, title
                assert page.get_by_test_id("stException").all_inner_texts() == [], title
        page.get_by_role("link", name="Inspect").first.click()
        page.get_by_test_id("wb-editor").fill("typed")
        expect(page.get_by_test_id("wb-counts")).to_contain_text("Characters5")
        server.restart()
        # The new server gets the text from the browser.
        page.wait_for_function("document.querySelector('textarea').editor.run.text === 'typed'")
        expect(page.get_by_test_id("wb-counts")).to_contain_text("Characters5")
        page.goto(f"{server.url}/library")
        expect(chosen(page, NAME)).to_contain_text(f"{encoder.vocab_size} tokens")
    finally:
        for name in (NAME, f"{NAME} cut"):
            library.delete(name)
    assert strangers == []


FILE = BAIT.replace("/", "|")
CORPUS = (f"{FILE}.csv", "--column", f"text {BAIT}")


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (0, ("train", *CORPUS, "--size", "300", "-o", f"{FILE}2.json")),
        (0, ("count", *CORPUS, "-o", f"{FILE}.counts")),
        (0, ("sweep", *CORPUS, "--sizes", "80,100")),
        (0, ("encode", NAME, *CORPUS)),
        (0, ("split", NAME, BAIT)),
        (0, ("compare", NAME, f"{FILE}.json", "--corpus", *CORPUS, "--group", "label")),
        (0, ("review", f"{FILE}.json", "--corpus", *CORPUS)),
        (0, ("batch", NAME, *CORPUS, "--label-column", "label", "-o", f"{FILE}.npz")),
        (0, ("export", NAME, "--format", "delta", "--allow-differences", "-o", f"{FILE}.tsv")),
        (0, ("diff", NAME, f"{FILE}.json")),
        (0, ("library", "list")),
        (2, ("library", "add", NAME, BAIT)),
        (2, ("encode", NAME, CORPUS[0], "--column", CODES)),
        (2, ("split", CORPUS[0], "a")),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else None,
)
def test_every_command(status, arguments, table, encoder, tmp_path, monkeypatch, capsys):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    Path(CORPUS[0]).write_bytes(table)
    wb.save(encoder, f"{FILE}.json")
    wb.Library().add(NAME, encoder)
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    shown = "".join(capsys.readouterr())
    assert stopped.value.code == status, shown
    assert not re.search("[\x1b\x07\x9b\u202e]", shown)
    assert [path.name for path in tmp_path.iterdir()] == ["here"]
