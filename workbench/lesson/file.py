"""A lesson and its TOML file. A fault in the file is reported by its line."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, reduce
from itertools import islice
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from workbench.errors import SettingError
from workbench.lesson.step import Input, Step, Values
from workbench.lesson.steps import STEPS
from workbench.tokenizers.known_models import MISTRAL, MISTRAL_2023

VERSION = 1
MOST_STEPS, MOST_QUESTIONS, MOST_COMPARED, MOST_BYTES = 40, 10, 3, 300_000
LONGEST_TITLE, LONGEST_QUESTION = 120, 1000
_MOST_TRIED = 500
# The keys and indices that lead to a value.
Place = tuple[str | int, ...]


class Question(NamedTuple):
    ask: str
    answer: str = ""


@dataclass(frozen=True)
class Entry:
    """A step in a lesson, with the instructor's examples and questions."""

    step: Step
    values: Values = field(default_factory=dict)
    questions: tuple[Question, ...] = ()
    own_title: str = ""

    @property
    def title(self) -> str:
        return self.own_title or self.step.title


@dataclass(frozen=True)
class Lesson:
    entries: tuple[Entry, ...]
    title: str = "How a tokenizer works"
    tokenizer: str = MISTRAL
    compare: tuple[str, ...] = (MISTRAL_2023, MISTRAL)
    # Its file's name and text, if it was read from one.
    source: tuple[str, str] = field(default=("", ""), compare=False, repr=False)

    @property
    def ids(self) -> list[str]:
        """Each step's name in a link. One that repeats is `guess`, then `guess-2`."""
        seen, ids = Counter[str](), []
        for slug in (entry.step.slug for entry in self.entries):
            seen[slug] += 1
            ids.append(slug if seen[slug] == 1 else f"{slug}-{seen[slug]}")
        return ids

    def refusal(self, key: str, error: SettingError) -> SettingError:
        """For a value that reads well, but that this computer cannot use."""
        name, text = self.source
        return _at_line(name, _line_of(text, (key,)), error.cause, error.remedy)


@cache
def built_in() -> Lesson:
    return read_lesson(Path(__file__).with_name("built_in.toml").read_bytes(), "built_in.toml")


class _FaultError(Exception):
    """Its arguments are a place, a cause and a remedy."""


def read_lesson(content: bytes, name: str) -> Lesson:
    if len(content) > MOST_BYTES:
        line = content.count(b"\n", 0, MOST_BYTES) + 1
        raise _at_line(name, line, f"The file goes past {MOST_BYTES:,} bytes.", "Shorten it.")
    try:
        text = content.decode("utf-8-sig")
        return _lesson(tomllib.loads(text), (name, text))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _at_line(name, line, "The text is not UTF-8.", "Save it as UTF-8.") from None
    except _FaultError as fault:
        place, cause, remedy = fault.args
        raise _at_line(name, _line_of(text, place), cause, remedy) from None
    except (ValueError, RecursionError) as error:
        problem, _, where = str(error).partition(" (at ")
        found = re.match(r"line (\d+)", where)
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        remedy = 'Write each setting once, as key = "text", with straight quotes that are closed.'
        if "\xa0" in text.split("\n")[line - 1]:
            remedy = "Retype the line's spaces: it has a no-break space, as pasted text often does."
        raise _at_line(name, line, f"This is not TOML: {problem[:100]}.", remedy) from None


def _at_line(name: str, line: int, cause: str, remedy: str) -> SettingError:
    return SettingError(f"Line {line} of {name!r:.80}: {cause}", remedy)


def _line_of(text: str, place: Place) -> int:
    """tomllib keeps no positions. A value starts at the last line before which it is absent."""
    lines, found = text.split("\n"), 1
    keys = [key for key in place if isinstance(key, str)]
    likely = (at for at, line in enumerate(lines) if any(key in line for key in keys))
    for at in islice(likely, _MOST_TRIED):
        with suppress(tomllib.TOMLDecodeError):
            try:
                before: Any = tomllib.loads("\n".join([*lines[:at], ""]))
                reduce(getitem, place, before)
                break
            except LookupError:
                found = at + 1
    return found


def _lesson(table: dict[str, Any], source: tuple[str, str]) -> Lesson:
    version = table.get("version")
    if type(version) is not int or version < 1:
        raise _FaultError(
            ("version",), "A lesson needs its version.", "Write version = 1, unquoted."
        )
    if version > VERSION:
        cause = "This lesson is from a later version of the workbench."
        raise _FaultError(("version",), cause, "Upgrade the workbench.")
    _check_keys(table, (), ["version", "title", "tokenizer", "compare", "step"])
    given: dict[str, Any] = {
        key: _text(table[key], (key,), LONGEST_TITLE)
        for key in ("title", "tokenizer")
        if key in table
    }
    if "compare" in table:
        names = _list(table, ("compare",), str, MOST_COMPARED, 'compare = ["GPT-2", "Mistral"]')
        given["compare"] = tuple(_text(each, ("compare",), LONGEST_TITLE) for each in names)
    steps = _list(table, ("step",), dict, MOST_STEPS, "[[step]]")
    if not steps:
        remedy = 'Add [[step]], and under it name = "three-ways".'
        raise _FaultError(("step",), "The lesson has no step.", remedy)
    entries = tuple(_entry(each, ("step", at)) for at, each in enumerate(steps))
    return Lesson(entries, **given, source=source)


def _entry(table: dict[str, Any], place: Place) -> Entry:
    if "name" not in table:
        raise _FaultError(place, "This step has no name.", 'Add one, such as name = "guess".')
    name = _text(table["name"], (*place, "name"), LONGEST_TITLE)
    if name not in STEPS:
        raise _FaultError((*place, "name"), f"There is no step {name!r:.40}.", _hint(name, STEPS))
    inputs = {each.name: each for each in STEPS[name].inputs}
    _check_keys(table, place, ["name", "title", *inputs, "question"])
    values = {key: _value(inputs[key], table[key], (*place, key)) for key in inputs if key in table}
    asked = _list(table, (*place, "question"), dict, MOST_QUESTIONS, "[[step.question]]")
    questions = tuple(_question(each, (*place, "question", at)) for at, each in enumerate(asked))
    title = _text(table["title"], (*place, "title"), LONGEST_TITLE) if "title" in table else ""
    return Entry(STEPS[name], values, questions, title)


def _question(table: dict[str, Any], place: Place) -> Question:
    _check_keys(table, place, Question._fields)
    if "ask" not in table:
        raise _FaultError(place, "This question asks nothing.", 'Add ask = "your question".')
    texts = {key: text for key, text in table.items() if key == "ask" or text != ""}
    return Question(**{key: _text(texts[key], (*place, key), LONGEST_QUESTION) for key in texts})


def _value(wanted: Input, value: Any, place: Place) -> Any:
    if options := wanted.options:
        if type(value) is type(wanted.default) and value in options:
            return value
        remedy = f"Give one of {', '.join(map(_written, options))}."
        if isinstance(options, range):
            remedy = f"Give a whole number from {options[0]} to {options[-1]}, without quotes."
        raise _FaultError(place, f"{wanted.name!r} cannot be {value!r:.40}.", remedy)
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ("\n" if wanted.lines else " ").join(value)
    if fault := wanted.fault(_text(value, place, MOST_BYTES)):
        raise _FaultError(place, f"{wanted.name!r} {fault}.", "Shorten it.")
    return value


def _text(value: Any, place: Place, longest: int) -> str:
    if not isinstance(value, str):
        raise _FaultError(place, f"{place[-1]!r} is not text.", "Put it between double quotes.")
    if not value.strip():
        raise _FaultError(place, f"{place[-1]!r} is empty.", "Fill it in, or remove the line.")
    if len(value) > longest:
        cause = f"{place[-1]!r} has {len(value):,} characters, over the limit of {longest:,}."
        raise _FaultError(place, cause, "Shorten it.")
    return value


def _list(table: dict[str, Any], place: Place, kind: type, most: int, form: str) -> list[Any]:
    items = table.get(str(place[-1]), [])
    if not (isinstance(items, list) and all(isinstance(each, kind) for each in items)):
        raise _FaultError(place, f"{place[-1]!r} has the wrong form.", f"Write it as {form}.")
    if len(items) > most:
        cause = f"{place[-1]!r} has {len(items):,} entries, over the limit of {most}."
        raise _FaultError((*place, most), cause, "Remove some.")
    return items


def _check_keys(table: dict[str, Any], place: Place, known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise _FaultError((*place, key), f"{key!r:.40} is not a key here.", _hint(key, known))


def _hint(given: str, known: Collection[str]) -> str:
    near = get_close_matches(given.lower(), known, 1)
    return f"Did you mean {near[0]!r}?" if near else f"Use one of {', '.join(known)}."


def lesson_text(lesson: Lesson) -> str:
    """The file. It spells out every example, so that it shows what can be edited."""
    head = {"version": VERSION, "title": lesson.title, "tokenizer": lesson.tokenizer}
    tables: list[tuple[str, Values]] = [("", head | {"compare": lesson.compare})]
    for entry in lesson.entries:
        own = {"name": entry.step.slug} | ({"title": entry.own_title} if entry.own_title else {})
        usual = {each.name: each.default for each in entry.step.inputs if not each.follows}
        tables.append(("[[step]]\n", {**own, **usual, **entry.values}))
        tables += [("[[step.question]]\n", each._asdict()) for each in entry.questions]
    return "\n".join(
        header + "".join(f"{key} = {_written(value)}\n" for key, value in table.items())
        for header, table in tables
    )


def _written(value: Any) -> str:
    if isinstance(value, str) and "\n" in value:
        return '"""\n' + "\n".join(_written(line)[1:-1] for line in value.split("\n")) + '"""'
    # JSON's strings, numbers and lists are TOML's, except that TOML escapes DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
