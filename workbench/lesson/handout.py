"""A lesson as one HTML file, with each step worked out for a few choices and nothing to fetch."""

from collections.abc import Iterator
from html import escape
from itertools import product
from typing import Any

from workbench.drawing import saving
from workbench.errors import SettingError, collect_notices, notify
from workbench.explaining.markup import styles
from workbench.lesson.file import Entry, Lesson
from workbench.lesson.pictures import SCRIPTS, STYLES, figure, prose, question, showable, source
from workbench.lesson.step import Input, Setting
from workbench.origin import Progress, ignore_progress

MOST_BYTES = 3_000_000
# The merge tree's stepper is in attributes, and a PNG is drawn from a data: image.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)


def handout(lesson: Lesson, setting: Setting, progress: Progress = ignore_progress) -> bytes:
    for varied in (True, False):
        sections = []
        for at, (entry, name) in enumerate(zip(lesson.entries, lesson.ids, strict=True)):
            progress(f"Step {at + 1}", at / len(lesson.entries))
            sections.append(_section(entry, at + 1, name, setting, varied))
        if len(page := _page(lesson, setting, "".join(sections)).encode()) < MOST_BYTES:
            if not varied:
                notify("To stay under 3 MB, the handout has no choices.", "handout-simplified")
            return page
    raise SettingError(
        f"The handout would take {len(page) / 1e6:.1f} MB, and must stay under 3.",
        "Leave out some animations, or make two lessons.",
    )


def _section(entry: Entry, number: int, name: str, setting: Setting, varied: bool) -> str:
    step = entry.step
    own = step.values(entry.values, lambda each: each.default)
    # A choice that would replace the instructor's own text is not offered.
    fixed = {each.follows for each in step.inputs if each.name in entry.values}
    choices = {
        each.name: (each, sorted({*each.few, own[each.name]}, key=each.options.index))
        for each in step.inputs
        if varied and each.few and each.name not in fixed
    }

    def versions() -> Iterator[tuple[bool, str, dict[str, Any]]]:
        for picked in product(*(enumerate(options) for _, options in choices.values())):
            chosen = {key: value for key, (_, value) in zip(choices, picked, strict=True)}
            values = step.values(entry.values, lambda i: chosen.get(i.name, i.default))  # noqa: B023
            yield values == own, " ".join(str(at) for at, _ in picked), values

    idea, drawn = "", []
    for is_own, picked, values in versions():
        with collect_notices() as notices:
            shown = step.show(setting, **values)
        if is_own:
            idea = shown.idea
            for notice in notices:
                notify(f"Step {number}: {notice}", "handout-step")
        drawn.append(
            f'<div data-version="{picked}"{"" if is_own else " hidden"}>'
            f"{figure(shown.picture, name)}{question(step.question, shown.answer)}</div>"
        )
    asked = (question(*each) for each in entry.questions)
    return (
        f'<section id="at-{name}" data-step-name="{name}"><h2>{number}. {prose(entry.title)}'
        f'<a href="#{name}" title="Its address can go in an iframe">This step alone</a></h2>'
        f'<p class="wb-idea">{prose(idea)}</p>'
        + "".join(_buttons(each, options, own[key]) for key, (each, options) in choices.items())
        + f"{''.join(drawn)}{''.join(asked)}</section>"
    )


def _buttons(choice: Input, options: list[Any], own: Any) -> str:
    buttons = "".join(
        f'<button aria-pressed="{str(each == own).lower()}">'
        f"{escape(choice.label_of(each))}</button>"
        for each in options
    )
    label = escape(choice.label)
    return f'<div class="wb-choice" role="group" aria-label="{label}">{label}: {buttons}</div>'


def _page(lesson: Lesson, setting: Setting, sections: str) -> str:
    contents = "".join(
        f'<li><a href="#at-{name}">{prose(entry.title)}</a></li>'
        for entry, name in zip(lesson.entries, lesson.ids, strict=True)
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{escape(showable(lesson.title))}</title>
<style>{styles()}{saving.styles()}{source(*STYLES, "handout.css")}</style></head>
<body><main class="wb-lesson"><header><h1>{prose(lesson.title)}</h1>
<p>The tokenizer is {prose(setting.name)}, with {setting.encoder.vocab_size:,} tokens.
Made with Tokenizer Workbench.</p>
<noscript><p>The animations and exercises need JavaScript.</p></noscript>
<nav><ol>{contents}</ol><label><input type="checkbox"> Show every answer</label></nav></header>
{sections}<a class="wb-whole" href="#">The whole lesson</a></main>
<script>{saving.script()}</script>
<script type="module">{source(*SCRIPTS, "handout.js")}</script></body></html>
"""
