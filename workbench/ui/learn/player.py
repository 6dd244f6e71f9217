"""An animation: Python draws every keyframe, and the browser moves between them.

A picture is a tree of boxes. A box that keeps its key from one keyframe to the next stays in the
page, so that its styles can glide; a new one fades in.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.ui.learn.phrases import is_right_to_left
from workbench.ui.widgets.component import mount


class PictureBox(NamedTuple):
    # Names of styles in player.css, without their prefix.
    variant: str
    content: "str | tuple[PictureBox, ...]" = ""
    key: str = ""
    style: str = ""


class Keyframe(NamedTuple):
    chapter: str
    # Plain words at the even places, and entries to be set apart at the odd ones.
    narration: tuple[str, ...]
    picture: PictureBox


def player(keyframes: Sequence[Keyframe], *, label: str, key: str) -> None:
    mount("player", {"label": label, **packed(keyframes)}, key=key, folder=Path(__file__).parent)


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


def cut_word(count: int, pieces: Iterable[tuple[str, str]]) -> PictureBox:
    """Each piece is its text and its variant."""
    boxes, at = [], 0
    for text, variant in pieces:
        boxes.append(PictureBox(f"piece {variant}", text, f"{at}:{text}"))
        at += len(text)
    variant = "word" + " rtl" * any(is_right_to_left(str(box.content)) for box in boxes)
    return PictureBox(
        variant, (*boxes, *([PictureBox("times", f"×{count}", "times")] if count > 1 else []))
    )


def share(name: str, part: float, whole: float) -> str:
    return f"--{name}:{part / whole:.1%};"
