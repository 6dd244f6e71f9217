from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.material import FIXTURES, ROOT
from workbench.errors import SettingError
from workbench.lesson.file import Entry, Lesson, Question, built_in, lesson_text, read_lesson
from workbench.lesson.steps import STEPS

V1 = (FIXTURES / "lesson_v1.toml").read_text(encoding="utf-8")


def read(text):
    return read_lesson(text.encode(), "week2.toml")


@pytest.mark.parametrize("text", [V1, "\ufeff" + V1.replace("\n", "\r\n")])
def test_version_1_opens_whole(text):
    lesson = read(text)
    assert (lesson.title, lesson.tokenizer) == ("Tokens, week 2", "mistral")
    assert lesson.ids == ["three-ways", "guess", "padding", "guess-2", "languages"]
    first, exercise, padding, *_ = lesson.entries
    assert first.questions == (Question("Why is “Zoë” split?", "It is rare."),)
    assert (exercise.title, exercise.values) == ("Exercise 1", {"words": "rewriting together"})
    assert padding.values == {"texts": "No\nWe walked to the river", "limit": 5}


def test_the_built_in_lesson_has_every_step_and_the_defaults_of_a_file():
    assert built_in() == Lesson(tuple(map(Entry, STEPS.values())))
    assert lesson_text(read(lesson_text(built_in()))) == lesson_text(built_in())


def test_the_manual_has_every_key_and_an_example_that_opens():
    manual = (ROOT / "docs/formats.md").read_text(encoding="utf-8").split("## Lesson files")[1]
    assert read(manual.split("```")[1].removeprefix("toml")).ids == ["guess"]
    for slug, step in STEPS.items():
        [row] = [line for line in manual.splitlines() if f"`{slug}`" in line.split(" | ")[0]]
        assert all(f"`{each.name}`" in row for each in step.inputs)


@settings(max_examples=60, deadline=None)
@given(st.text("\"\\\n\r\t\0\x7f'#[]= aé🦉\u202e", min_size=1).filter(str.strip))
def test_any_text_is_written_and_read_back(text):
    entry = Entry(STEPS["merges"], {"corpus": text}, (Question(text, text), Question(text)), text)
    lesson = replace(built_in(), title=text, entries=(entry,))
    assert read(lesson_text(lesson)) == lesson


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ('naps in the café"', "naps", 9, "not TOML"),
        ('"Exercise 1"', "“Exercise 1”", 17, "straight quotes"),
        ('river"""', "river", 33, "not TOML"),
        ("version = 1", "version =\xa01", 2, "no-break space"),
        ("version = 1", "version = 2", 2, "later version"),
        ("version = 1", "", 1, "needs its version"),
        ("tokenizer =", "tokeniser =", 4, "Did you mean 'tokenizer'"),
        ('"guess"\nwords = "न', '"gues"\nwords = "न', 28, "Did you mean 'guess'"),
        ('name = "padding"\n', "", 20, "no name"),
        ("limit = 5", 'limit = "5"', 22, "from 2 to 16"),
        ("limit = 5", "limit = true", 22, "cannot be True"),
        ("limit = 5", "words = 5", 22, "not a key here"),
        ('words = "नमस्ते"', "words = 5", 29, "not text"),
        ('words = "नमस्ते"', 'words = " "', 29, "is empty"),
        ("\nNo\n", "\ntexts = 1\n" + "long " * 500, 23, "over the limit of 2,000"),
        ('ask = "Why is “Zoë” split?"\n', "", 11, "asks nothing"),
        ("[[step.question]]", "[step.question]", 11, "as [[step.question]]"),
        ('"It is rare."', "[" * 5000, 33, "not TOML"),
        ('["mistral-7b",', '["a", "b", "c",', 5, "over the limit of 3"),
        ('asubuhi"]\n', 'a"]\n' + '[[step]]\nname = "word"\n' * 36, 104, "over the limit of 40"),
        ("# A lesson", "#" + "x" * 300_000, 1, "goes past"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_damage_is_refused_by_its_line(old, new, line, said):
    assert V1.count(old) == 1
    with pytest.raises(SettingError, match=f"^Line {line} of 'week2.toml'") as refusal:
        read(V1.replace(old, new))
    assert said in str(refusal.value)


def test_another_encoding_is_refused_by_its_line():
    with pytest.raises(SettingError, match=r"Line 9 .* not UTF-8"):
        read_lesson(V1.encode("cp1252", "replace"), "week2.toml")
