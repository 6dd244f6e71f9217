"""A film that plays in the browser. Python draws every moment, and the browser moves between them.

A picture is a tree of boxes. A box that keeps its key from one moment to the next stays in the
page, so that its styles can glide; a new one fades in.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.drawing.marks import runs_of
from workbench.ui.widgets.component import mount


class Box(NamedTuple):
    # Names of styles in player.css, without their prefix.
    look: str
    content: "str | tuple[Box, ...]" = ""
    key: str = ""
    style: str = ""


class Moment(NamedTuple):
    chapter: str
    # Plain words at the even places, and entries to be set apart at the odd ones.
    narration: tuple[str, ...]
    picture: Box


def player(moments: Sequence[Moment], *, label: str, key: str) -> None:
    mount("player", {"label": label, **packed(moments)}, key=key, folder=Path(__file__).parent)


def packed(moments: Sequence[Moment]) -> dict[str, Any]:
    """Most boxes are in many moments, so each is sent once and then named by its number."""
    numbers: dict[tuple[Any, ...], int] = {}

    def number(box: Box) -> int:
        content = box.content if isinstance(box.content, str) else tuple(map(number, box.content))
        return numbers.setdefault((box.look, content, box.key, box.style), len(numbers))

    frames = [(chapter, narration, number(picture)) for chapter, narration, picture in moments]
    return {"moments": frames, "boxes": list(numbers)}


def visible(text: str) -> str:
    return "".join(run.text for run in runs_of(text))


def panel(title: str, *parts: Box, note: str = "") -> Box:
    return Box("panel", (Box("title", title), *parts, Box("note", note, "note")))


def cut_word(count: int, pieces: Iterable[tuple[str, str]]) -> Box:
    """Each piece is its text and its look."""
    boxes, at = [], 0
    for text, look in pieces:
        boxes.append(Box(f"piece {look}", text, f"{at}:{text}"))
        at += len(text)
    return Box("word", (*boxes, *([Box("times", f"×{count}", "times")] if count > 1 else [])))


def share(name: str, part: float, whole: float) -> str:
    return f"--{name}:{part / whole:.1%};"
