"""The handout, from the command, and then from disk in a browser."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.material import FIXTURES, warning
from tests.shell import run
from workbench.cli import main
from workbench.errors import SettingError
from workbench.lesson import handout, naming, odds
from workbench.lesson.file import Entry, Lesson, Question, built_in, lesson_text
from workbench.lesson.step import Setting
from workbench.lesson.steps import STEPS
from workbench.tokenizers.samples import matched_path, matched_sample

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
BAIT = '</script></title><img src=x onerror="window.hit=1"> \u202eनमस्ते สวัสดี مرحبا 🦉'
V1 = FIXTURES / "lesson_v1.toml"


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    monkeypatch.setattr(odds, "ready_model", lambda: None)


def written(folder, lesson=None, *options):
    if lesson:
        (folder / "lesson.toml").write_text(lesson_text(lesson), encoding="utf-8")
    given = [str(folder / "lesson.toml")] if lesson else []
    run(["workbench", "handout", *given, "-o", str(folder / "out.html"), *options])
    return folder / "out.html"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (str(matched_path("bpe")), "cannot name a file"),
        ("someone/model", "not a known model"),
        ("gpt-2", "Add --download"),
    ],
)
def test_a_lesson_names_no_path_and_downloads_nothing(name, said, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(naming, "is_ready", lambda source: False)
    monkeypatch.setattr(naming, "load_named", pytest.fail)
    lesson = tmp_path / "l.toml"
    lesson.write_text(lesson_text(replace(built_in(), tokenizer=name)), encoding="utf-8")
    with pytest.raises(SystemExit, match="2"):
        main(["handout", str(lesson), "-o", str(tmp_path / "out.html")])
    error = " ".join(capsys.readouterr().err.split())
    assert "Line 3 of 'l.toml'" in error
    assert said in error
    assert not (tmp_path / "out.html").exists()


def test_the_command_takes_a_file_in_place_of_the_lessons_tokenizer(tmp_path):
    path, lesson = matched_path("unigram"), Lesson((Entry(STEPS["word"]), Entry(STEPS["ending"])))
    page = written(tmp_path, lesson, "--tokenizer", str(path)).read_text(encoding="utf-8")
    assert f"{path.name} has a score for each token" in page
    assert str(path.parent) not in page
    assert "With a model" not in page


def test_a_handout_drops_its_choices_to_fit_or_is_refused(monkeypatch):
    lesson = Lesson((Entry(STEPS["round-trip"]),))
    setting = Setting("BPE", matched_sample("bpe"), list, str)
    monkeypatch.setattr(handout, "MOST_BYTES", len(handout.handout(lesson, setting)))
    with warning("handout-simplified"):
        assert handout.handout(lesson, setting).count(b"<div data-version") == 1
    monkeypatch.setattr(handout, "MOST_BYTES", 1000)
    with pytest.raises(SettingError, match="must stay under"):
        handout.handout(lesson, setting)


def test_the_built_in_lesson_works_from_disk_with_no_request(page, tmp_path):
    file, asked = written(tmp_path), []
    assert file.stat().st_size < 1_000_000
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: asked.append(message.text))
    page.goto(file.as_uri())
    step = {name: page.locator(f"#at-{name}") for name in STEPS}
    expect(page.locator("section:visible")).to_have_count(len(STEPS))

    step["round-trip"].get_by_role("button", name="Text again").click()
    text, picture = "The smallest boats sailed homeward", ".wb-picture:visible"
    ids = "".join(map(str, wb.load("mistral").encode(text)))
    expect(step["round-trip"].locator(picture)).to_contain_text(re.compile(f"{ids}.*{text}"))
    expect(step["three-ways"].get_by_text("always another word")).to_be_hidden()
    step["three-ways"].get_by_text("Fewer tokens").click()
    expect(step["three-ways"].get_by_text("always another word")).to_be_visible()
    step["merges"].get_by_role("button", name="Step").click()
    page.keyboard.press("ArrowRight")
    expect(step["merges"].locator("[aria-live]")).to_contain_text("Merge 2:")
    step["word"].get_by_role("button", name="Previous merge").click()
    expect(step["word"].locator(".wb-node.wb-later")).to_have_count(1)

    step["guess"].get_by_role("button", name="Cut after r", exact=True).press("ArrowRight")
    for key in ("Space", "ArrowRight", "Space", "Enter"):
        page.keyboard.press(key)
    expect(step["guess"]).to_contain_text("You found 1 of 1 cut (✓), put 1 where there is none")
    step["guess"].get_by_role("button", name="Next word").click()
    step["guess"].get_by_role("button", name="Reveal the cuts").click()
    expect(step["guess"]).to_contain_text("Exactly right: 1 of 2")

    for name, start in (("SVG", b"<svg"), ("PNG", b"PNG")):
        with page.expect_download() as saved:
            step["merges"].get_by_role("button", name=name).click()
        assert start in saved.value.path().read_bytes()[:200]
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert page.pdf().startswith(b"%PDF")
    assert [url for url in asked if not url.startswith(("blob:", "data:"))] == [file.as_uri()]


def test_a_step_is_embedded_alone(page, tmp_path):
    run(["workbench", "handout", str(V1), "-o", str(tmp_path / "h.html")])
    site = tmp_path / "course.html"
    site.write_text('<iframe src="h.html#guess-2"></iframe><iframe src="h.html?step=languages">')
    page.goto(site.as_uri())
    for at, title in enumerate(["4. Guess the split", "5. Who pays more"]):
        frame = page.frame_locator("iframe").nth(at)
        expect(frame.locator(":is(h1, h2):visible")).to_contain_text([title])
        expect(frame.locator(":is(h1, h2):visible")).to_have_count(1)
    expect(frame.locator(".wb-picture:visible")).to_contain_text("Habari za asubuhi")


def test_an_instructors_text_stays_text(page, tmp_path):
    def baited(step):
        texts = {each.name: BAIT for each in step.inputs if not each.options}
        if "translations" in texts:
            texts["translations"] = f"<img src=x>: {BAIT}\nB: b"
        return Entry(step, texts, (Question(BAIT, BAIT),), BAIT)

    page.goto(written(tmp_path, Lesson(tuple(map(baited, STEPS.values())), BAIT)).as_uri())
    page.get_by_label("Show every answer").check()
    # An answer key scores nobody.
    expect(page.locator("[data-verdict=right]").first).to_be_visible()
    expect(page.locator(".wb-guess")).not_to_contain_text(re.compile("missed|Exactly right"))
    expect(page.locator("h1")).to_have_text(BAIT.replace("\u202e", "U+202E"))
    expect(page.locator(".wb-player-narration")).to_have_count(4)
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hit") is None
    assert "\u202e" not in page.locator("body").inner_text() + page.title()
