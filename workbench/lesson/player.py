"""Animations, and the tiny corpus that they learn from. Python draws every keyframe.

A picture is a tree of boxes. A box that keeps its key from one keyframe to the next stays in the
page, so that its styles can glide; a new one fades in.
"""

import json
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

from workbench.errors import notify
from workbench.lesson.pictures import is_right_to_left
from workbench.lesson.step import Input


class PictureBox(NamedTuple):
    # Names of styles in player.css, without their prefix.
    variant: str
    content: "str | tuple[PictureBox, ...]" = ""
    key: str = ""
    style: str = ""


class Keyframe(NamedTuple):
    chapter: str
    # Plain words at the even places, and tokens to be set apart at the odd ones.
    narration: tuple[str, ...]
    picture: PictureBox


def player(keyframes: Sequence[Keyframe], label: str) -> str:
    """The markup that player.js brings to life."""
    data = json.dumps(packed(keyframes), separators=(",", ":"))
    # With no < in it, no text can end the element.
    safe = data.replace("<", "\\u003c")
    return (
        f'<div class="wb-player" data-testid="wb-player" role="group" aria-label="{escape(label)}" '
        f'tabindex="0"><script type="application/json">{safe}</script></div>'
    )


def packed(keyframes: Sequence[Keyframe]) -> dict[str, Any]:
    """Most boxes are in many keyframes, so each is sent once and then named by its number."""
    numbers: dict[tuple[Any, ...], int] = {}

    def number(box: PictureBox) -> int:
        content = box.content if isinstance(box.content, str) else tuple(map(number, box.content))
        return numbers.setdefault((box.variant, content, box.key, box.style), len(numbers))

    frames = [(chapter, narration, number(picture)) for chapter, narration, picture in keyframes]
    return {"keyframes": frames, "boxes": list(numbers)}


def panel(title: str, *parts: PictureBox, note: str = "") -> PictureBox:
    return PictureBox(
        "panel", (PictureBox("title", title), *parts, PictureBox("note", note, "note"))
    )


def token_variant(token: str, *, lit: bool) -> str:
    if lit:
        return "lit"
    return "learned" if len(token) > 1 else ""


def cut_word(count: int, pieces: Iterable[tuple[str, str]]) -> PictureBox:
    """Each token is its text and its variant."""
    boxes, at = [], 0
    for text, variant in pieces:
        boxes.append(PictureBox(f"piece {variant}", text, f"{at}:{text}"))
        at += len(text)
    variant = "word rtl" if any(is_right_to_left(str(box.content)) for box in boxes) else "word"
    if count > 1:
        boxes.append(PictureBox("times", f"×{count}", "times"))
    return PictureBox(variant, tuple(boxes))


def share(name: str, part: float, whole: float) -> str:
    return f"--{name}:{part / whole:.1%};"


Lines = tuple[str, ...]
CORPUS = Input(
    *("corpus", "lesson_corpus_text", "Corpus"),
    "the baker bakes and the maker makes\nbakers baked what makers made\n"
    "the lake, the cake and the rake",
    lines=True,
)
MOST_CHARACTERS = 240


def bounded(text: str) -> Lines:
    """The lines to learn from."""
    head = text.lstrip()[:MOST_CHARACTERS]
    if head != text.lstrip():
        said = f"Only the first {MOST_CHARACTERS} characters are used, so that it all fits."
        notify(said, "corpus-shortened")
    return tuple(line for line in head.split("\n") if line.strip())
