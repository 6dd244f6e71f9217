"""Programs written against a release keep working, and what it stored keeps opening."""

import json
import shutil

import pytest

import workbench as wb
from tests.material import FIXTURES
from tests.release.surface import TEXTS, surface
from workbench.text.sources import Upload

pytestmark = [
    pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning"),
    pytest.mark.parametrize("release", sorted(FIXTURES.glob("release_*")), ids=lambda p: p.name),
]


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def today():
    return surface()


def test_every_call_still_fits(release, today):
    for name, before in recorded(release, "surface")["names"].items():
        now = today["names"][name]
        by_place = [each for each in before if each[1].startswith("POSITIONAL")]
        assert now[: len(by_place)] == by_place, name
        named = [each for each in before if each[1] != "VAR_KEYWORD"]
        assert [each for each in named if each not in now] == [], name
        added = [each for each in now if each not in before and not each[1].startswith("VAR")]
        assert [each for each in added if each[2] == "required"] == [], name


def test_results_keep_their_members(release, today):
    for name, members in recorded(release, "surface")["results"].items():
        assert set(members) - set(today["results"][name]) == set(), name


def test_commands_keep_their_flags_and_require_no_more(release, today):
    for name, before in recorded(release, "surface")["commands"].items():
        now = today["commands"][name]
        assert set(before) - set(now) == set(), name
        assert [flag for flag in now if now[flag] and not before.get(flag)] == [], name


def test_keyword_options_are_still_taken(release, tmp_path):
    """These pass through `**options`, so no signature shows them."""
    options = recorded(release, "options")
    table = Upload("table.csv", b"text\nthe baker\nthe maker\n")
    trained = wb.train(TEXTS, 40, **options["train"])
    assert trained.fingerprint == wb.train(TEXTS, 40).fingerprint
    assert list(wb.read_corpus(table, **options["read"])) == ["the baker", "the maker"]
    wb.save_batches(trained, table, tmp_path / "rows.npz", **options["batches"])
    assert (tmp_path / "rows.npz").exists()


def test_its_library_opens_whole(release, library_folder):
    shutil.copytree(release / "library", library_folder, dirs_exist_ok=True)
    saved, library = recorded(release, "library"), wb.Library()
    assert library.names() == list(saved["vocabularies"])
    for name, expected in saved["vocabularies"].items():
        encoder = library.open(name)
        assert encoder.fingerprint == expected["fingerprint"]
        assert encoder.encode(saved["text"]) == expected["ids"]
        wb.save(encoder, library_folder / "again.json")
        assert (library_folder / "again.json").read_bytes() == library.path(name).read_bytes()


def test_its_pages_and_links_open(release, server, page):
    from playwright.sync_api import expect

    for address, shown in recorded(release, "links").items():
        page.goto(server.url + address)
        for text in shown:
            expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()
        expect(page.get_by_text("mean nothing here")).to_have_count(0)
        expect(page.get_by_text("Page not found")).to_have_count(0)
