"""The Learn page: its frame and editor without a browser, and whole lessons in one."""

import html
import re
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from tests.material import FIXTURES, ROOT
from workbench.lesson.file import built_in, lesson_text, read_lesson
from workbench.lesson.steps import STEPS
from workbench.ui.learn import setting
from workbench.ui.server.quotas import Queue
from workbench.ui.session import job

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
V1 = (FIXTURES / "lesson_v1.toml").read_text(encoding="utf-8")
FITS = """() => [...document.querySelectorAll("[data-testid=stMain], .wb-grid")].every(
    (box) => box.scrollHeight <= box.clientHeight && box.scrollWidth <= box.clientWidth)"""


def opened(slug, **state):
    app = AppTest.from_file(ROOT / "workbench/ui/pages/learn.py", default_timeout=120)
    for key, value in (state | {"lesson_step": slug, f"lesson_answer_{slug}": True}).items():
        app.session_state[key] = value
    assert not app.run().exception
    return app


def words(app, name):
    bodies = (each.proto.body for each in app.get("html"))
    own = (body for body in bodies if f'data-testid="wb-{name}"' in body and "<style" not in body)
    return [" ".join(html.unescape(re.sub("<[^>]+>", " ", body)).split()) for body in own]


def press(app, label):
    [button] = [each for each in app.button if each.label == label]
    assert not button.click().run().exception


def stored(app):
    return read_lesson(app.session_state["lesson_file"].encode(), "stored")


def test_moving_through_the_steps_hides_each_answer_again():
    app = opened("three-ways")
    assert app.button(key="lesson_back").disabled
    assert words(app, "answer")
    press(app, "Next")
    assert app.session_state["lesson_step"] == "round-trip"
    press(app, "Back")
    assert not words(app, "answer")
    app.button_group(key="lesson_picked").set_value("never-trained").run()
    assert app.button(key="lesson_next").disabled


def test_an_unknown_step_falls_back_to_the_first():
    app = opened("<b>ten</b>")
    assert app.session_state["lesson_step"] == "three-ways"
    assert "no step “<b>ten</b>”" in words(app, "notice")[0]


@pytest.mark.parametrize("slug", ["escapes", "padding"])
@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "empty"), ("too long " * 300, "2,700")], ids=len
)
def test_a_text_that_cannot_be_used_gives_the_example(slug, text, cause):
    app = opened(slug, **{STEPS[slug].inputs[0].key: text})
    assert [cause in notice for notice in words(app, "notice")] == [True]
    assert words(app, "answer") == words(opened(slug), "answer")


def test_start_afresh_returns_to_the_example_that_was_kept():
    app = opened("padding", lesson_ways_text="typed in another step")
    app.text_area[0].set_value("mine").run()
    press(app, "Keep my examples")
    assert stored(app).entries[0].values == {"text": "typed in another step"}
    app.text_area[0].set_value("a student's").run()
    app.number_input[0].set_value(3).run()
    press(app, "Start afresh")
    assert (app.text_area[0].value, app.number_input[0].value) == ("mine", 16)
    assert not words(app, "answer")


def test_examples_and_questions_go_with_their_step_as_the_lesson_is_edited():
    app = opened("guess-2", lesson_file=V1, lesson_editing=True)
    app.text_input(key="lesson_new_ask").set_value("Why?")
    press(app, "Add the question")
    for _ in range(2):
        press(app, "Move earlier")
    app.selectbox(key="lesson_new").set_value("chat").run()
    lesson = stored(app)
    assert lesson.ids == ["three-ways", "guess", "chat", "guess-2", "padding", "languages"]
    assert lesson.entries[1].values == {"words": "नमस्ते"}
    assert lesson.entries[1].questions == (("Why?", ""),)
    assert lesson.entries[3].values == {"words": "rewriting together"}
    assert "Swahili" in lesson.entries[5].values["translations"]
    assert app.session_state["lesson_step"] == "chat"
    for loss in ("Remove this step", "Use the built-in lesson"):
        press(app, loss)
        assert words(app, "success")
        press(app, "Undo")
        assert stored(app) == lesson


def test_a_tokenizer_that_is_added_becomes_the_lessons():
    app = opened("padding", lesson_added="Sample: Chat")
    assert stored(app).tokenizer == app.selectbox(key="lesson_tokenizer").value == "Sample: Chat"


def test_a_model_that_a_lesson_names_waits_for_a_click(monkeypatch):
    monkeypatch.setattr(setting, "needs_download", lambda model: "gpt2" in model)
    app = opened("word", lesson_file=lesson_text(replace(built_in(), tokenizer="GPT-2")))
    assert "not downloaded yet" in words(app, "notice")[0]
    assert "Download GPT-2's tokenizer" in [each.label for each in app.button]


def test_a_classroom_teaches_on_what_it_offers(monkeypatch):
    monkeypatch.setenv("WORKBENCH_CLASSROOM", "1")
    monkeypatch.setenv("WORKBENCH_MODELS", "none")
    app = opened("languages", visit_token="a" * 48)
    assert "“Mistral” is not on offer here" in words(app, "notice")[0]
    assert words(app, "answer")[0].startswith("Under Sample")


def test_a_visitors_handout_waits_for_its_turn(monkeypatch):
    monkeypatch.setenv("WORKBENCH_CLASSROOM", "1")
    monkeypatch.setattr(job, "TRAININGS", queue := Queue(1))
    queue.join(ahead := object(), "another visitor")
    lesson = 'version = 1\n[[step]]\nname = "ending"\n'
    app = opened("ending", visit_token="a" * 48, lesson_file=lesson)
    press(app, "Download as a handout")
    [waiting] = [each for each in queue._owners if each is not ahead]
    assert waiting.status == "Waiting to make the handout: number 1 in the queue"
    queue.leave(ahead)
    waiting.wait(60)
    assert "is saving" in words(app.run(), "success")[0]
    assert "--run-model" in words(app, "notice")[0]
    assert not words(app.run(), "success")


def test_the_whole_lesson_is_taught_on_a_projector_with_no_network(server, page):
    outside = []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", refuse)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{server.url}/learn?large=1")
    find = page.get_by_test_id
    find("wb-editor").fill("my cat", timeout=90_000)
    expect(page.locator(".wb-picture")).to_contain_text("6 tokens for this sentence")
    for number, slug in enumerate(STEPS, 1):
        page.get_by_role("radio", name=str(number), exact=True).click()
        expect(page.locator(f".wb-figure > [data-name={slug}]")).to_be_visible(timeout=120_000)
        expect(find("wb-answer")).to_have_count(0)
        expect(page.get_by_text("Show the answer")).to_have_count(1)
        page.get_by_text("Show the answer").click()
        expect(find("wb-answer")).to_be_visible()
        expect(find("wb-error").or_(find("stException"))).to_have_count(0)
        page.wait_for_function(FITS)
        if slug in ("round-trip", "escapes"):
            find("wb-editor").fill("We walked a long way and " * 7 + "saw an 🦉")
            expect(page.locator(".wb-picture")).to_contain_text("more")
            page.wait_for_function(FITS)
    page.get_by_role("radio", name="1", exact=True).click()
    expect(find("wb-editor")).to_have_value("my cat")
    find("wb-editor").fill("สวัสดีครับ " * 18)
    expect(page.locator(".wb-picture")).to_contain_text("198 tokens for this sentence")
    page.wait_for_function(FITS)
    assert outside == []


def test_an_animation_stays_in_its_chapter_when_its_corpus_changes(server, page):
    page.goto(f"{server.url}/learn?step=growth")
    animation = page.get_by_test_id("wb-player")
    narration = animation.locator(".wb-player-narration")
    animation.get_by_role("button", name="Step").click(timeout=90_000)
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(narration).to_contain_text("It takes 4 from its prefix ake.")
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    animation.get_by_role("button", name="Play").press("Space")
    expect(narration).to_contain_text("Threshold 3 is chosen")
    page.get_by_role("button", name="Corpus").click()
    page.get_by_label("One on each line").fill("<b>zoo</b> zoo zoo")
    page.keyboard.press("Control+Enter")
    expect(narration).to_contain_text("You ask for a size")
    animation.press("End")
    expect(animation.locator(".wb-player-entries")).to_contain_text("zoo_")


def test_a_lesson_is_prepared_and_its_handout_opens_with_the_server_stopped(
    start_server, page, tmp_path
):
    def saved(button):
        with page.expect_download(timeout=40_000) as download:
            page.get_by_role("button", name=button).click()
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        return path

    def upload(text):
        page.get_by_role("button", name="Open a lesson").click()
        file = {"name": "week2.toml", "mimeType": "text/plain", "buffer": text.encode()}
        page.locator("input[type=file]").last.set_input_files(file)

    server, find = start_server(), page.get_by_test_id
    page.goto(f"{server.url}/learn")
    expect(page.locator(".wb-picture")).to_contain_text("replanted", timeout=90_000)
    upload(V1)
    expect(find("wb-editor")).to_have_value("Zoë naps in the café")
    find("wb-editor").fill("Otters juggle pebbles")
    expect(page.locator(".wb-picture")).to_contain_text("juggle")
    page.get_by_role("button", name="Next", exact=True).click()
    expect(find("wb-lesson-title")).to_have_text("2. Exercise 1")
    for old, new, line in (
        ("limit = 5", "limit = 99", 22),
        ('"mistral"', f'"{server.library}"', 4),
    ):
        upload(V1.replace(old, new))
        expect(find("wb-error")).to_contain_text(f"Line {line} of 'week2.toml'")
    page.reload()
    expect(find("wb-editor")).to_have_value("rewriting together")
    page.get_by_text("Edit the lesson").click()
    page.get_by_label("Your own question").fill("Is <b>this</b> bold?")
    page.get_by_role("button", name="Add the question").click()
    expect(page.locator(".wb-asked")).to_contain_text("Is <b>this</b> bold?")

    first, second, *_ = read_lesson(saved("Save").read_bytes(), "saved").entries
    assert first.values == {"text": "Otters juggle pebbles"}
    assert second.questions == (("Is <b>this</b> bold?", ""),)
    handout = saved("Download as a handout")
    assert handout.name == "tokens-week-2.html"
    server.stop()
    page.goto(handout.as_uri())
    expect(page.locator("#at-three-ways")).to_contain_text("juggle")
    expect(page.locator("#at-guess")).to_contain_text("Is <b>this</b> bold?")
