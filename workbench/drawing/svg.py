"""Splits as a picture for slides and notebooks. It needs no script, style sheet or font file."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape

import regex

from workbench.drawing.bidi import levels_of, visual_order
from workbench.drawing.dropped import dropped_in
from workbench.drawing.layout import Cell, lay_out, page_spans
from workbench.drawing.marks import runs_of
from workbench.drawing.split import Split

_WIDTH, _MARGIN = 1000, 14
_LETTER, _DIGIT, _BOX_HEIGHT, _LINE_HEIGHT, _ID_HEIGHT = 12.2, 6.7, 32, 42, 14
_MOST_IDS = 9
_TINTS = ("#d6e6fb", "#d3f7e0", "#ecd6fb", "#fbf3cf", "#d0f4f8")
# Each role's fill and the dashes of its outline, so that colour is never the only sign.
_LOOKS = {
    "escape": ("#ffdcc2", "5 3"),
    "byte": ("#fbd5ec", "1.5 3"),
    "unknown": ("#ffd0d0", "9 3 2 3"),
    "special": ("#d5d8e0", "1 0"),
    "dropped": ("#fff", "2 2"),
}
_INKS = {"gap": ' fill="#8a90a0"', "dropped": ' fill="#c22" text-decoration="line-through"'}
_MEANINGS = {
    "escape": "dashed: escape",
    "byte": "dotted: bytes",
    "unknown": "dash and dot: unknown",
    "special": "solid outline: special token",
    "dropped": "struck out: dropped",
}
# Two letters of a script like Arabic that touch, seen from the place between them.
_JOINT = regex.compile(r"(?<=\p{Joining_Type=D}\p{M}*)(?=[\p{Joining_Type=D}\p{Joining_Type=R}])")
_SPACED = regex.compile(r"\s|(?<=\s)")
_NOT_IN_XML = regex.compile("[\ufffe\uffff]")


@dataclass(frozen=True)
class _Box:
    cell: Cell
    label: str
    ids: str
    width: float
    # The bidirectional levels of its characters. The highest places it, so that " 25" is a number.
    levels: list[int]


@dataclass(frozen=True)
class _BoxRow:
    boxes: list[_Box]
    right_to_left: bool

    @property
    def width(self) -> float:
        return sum(box.width for box in self.boxes)


def svg_of(
    splits: Mapping[str, Split], *, show_ids: bool = True, span: tuple[int, int] | None = None
) -> str:
    """One split under another, each with its name. Of a long text, `span` or the first page."""
    parts: list[str] = []
    y, widest, roles = float(_MARGIN), 0.0, set()
    for name, split in splits.items():
        shown = span or page_spans(split.text)[0]
        caption = f"{name}: {len(split):,} tokens" if name else ""
        if shown != (0, len(split.text)):
            caption += f" Characters {shown[0] + 1:,} to {shown[1]:,} of {len(split.text):,}"
        if caption:
            parts.append(_text(_MARGIN, y + 14, _visible(caption), 'font-size="14"'))
            y, widest = y + 24, max(widest, len(caption) * 8.5)
        rows = list(_rows(split, shown, show_ids))
        room = max((row.width for row in rows), default=0.0)
        for row in rows:
            x = _MARGIN + (room - row.width) * row.right_to_left
            for index in visual_order([max(box.levels) for box in row.boxes]):
                box = row.boxes[index]
                parts += _drawn(box, x, y)
                roles.add(box.cell.role)
                x += box.width
            y, widest = y + _LINE_HEIGHT + _ID_HEIGHT * show_ids, max(widest, room)
    if key := " · ".join(meaning for role, meaning in _MEANINGS.items() if role in roles):
        parts.append(_text(_MARGIN, y + 10, key, 'font-size="11"'))
        y, widest = y + 16, max(widest, len(key) * _DIGIT)
    width, height = round(widest + 2 * _MARGIN), round(y + _MARGIN / 2)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Menlo, Consolas, monospace" font-size="20" '
        'fill="#1d2330"><rect width="100%" height="100%" rx="8" fill="#fff"/>'
        f"{''.join(parts)}</svg>"
    )


def _rows(split: Split, span: tuple[int, int], show_ids: bool) -> Iterator[_BoxRow]:
    labelled, dropped = -1, dropped_in(split, span)
    for line in lay_out(split.text, split, unknown=split.unknown, span=span, dropped=dropped):
        start = line[0].start
        base, levels = levels_of(split.text[start : line[-1].end])
        row: list[_Box] = []
        used = 0.0
        for cell in line:
            fresh = [str(split[i].id) for i in cell.pieces if i > labelled and show_ids]
            labelled = max([labelled, *cell.pieces])
            more = f" +{len(fresh) - _MOST_IDS}" if fresh[_MOST_IDS:] else ""
            ids, label = " ".join(fresh[:_MOST_IDS]) + more, _label(cell, split.text)
            width = max(_columns(label) * _LETTER, len(ids) * _DIGIT, 4 * len(cell.pieces)) + 8
            if row and used + width > _WIDTH:
                # Between words if it can be, so that a number stays in one piece.
                starts = [*(box.cell.start for box in row), cell.start]
                spaced = (
                    at for at in range(len(row), 0, -1) if _SPACED.match(split.text, starts[at])
                )
                cut = next(spaced, len(row))
                yield _BoxRow(row[:cut], bool(base))
                row = row[cut:]
                used = sum(box.width for box in row)
            # A cell of no width goes with the character before it.
            own = levels[max(min(cell.start, cell.end - 1) - start, 0) : cell.end - start]
            row.append(_Box(cell, label, ids, width, own or [base]))
            used += width
        yield _BoxRow(row, bool(base))


def _label(cell: Cell, text: str) -> str:
    """A joiner at a cut keeps a letter in the shape that it has within its word."""
    before, after = ("\u200d" * bool(_JOINT.match(text, at)) for at in (cell.start, cell.end))
    own = "".join(run.text.replace("␣", "·") if run.is_mark else run.text for run in cell.runs)
    return before + own + after if cell.start < cell.end else own


def _columns(label: str) -> int:
    def wide(cluster: str) -> bool:
        return unicodedata.east_asian_width(cluster[0]) in "WF" or len(cluster.strip("\u200d")) > 1

    return sum(1 + wide(cluster) for cluster in regex.findall(r"\X", label.strip("\u200d")))


def _drawn(box: _Box, x: float, y: float) -> Iterator[str]:
    cell, middle, inner = box.cell, x + box.width / 2, box.width - 3
    if cell.role != "gap":
        fill, dashes = _LOOKS.get(cell.role) or (_TINTS[cell.pieces[0] % len(_TINTS)], "")
        outline = f' stroke="#1d2330" stroke-dasharray="{dashes}"' if dashes else ""
        yield (
            f'<rect x="{x + 1.5:.1f}" y="{y}" width="{inner:.1f}" height="{_BOX_HEIGHT}" rx="4" '
            f'fill="{fill}"{outline}/>'
        )
    if cell.pieces:
        # One bar for each piece.
        yield (
            f'<path d="M{x + 2.5:.1f} {y + _BOX_HEIGHT + 3}h{inner - 2:.1f}" stroke="#4a5268" '
            f'stroke-width="2.5" stroke-dasharray="{max(inner / len(cell.pieces) - 2, 1):.1f} 2"/>'
        )
    look = _INKS.get(cell.role, "") + ' direction="rtl"' * (min(box.levels) % 2)
    yield _text(middle, y + 23, box.label, f'text-anchor="middle"{look}')
    if box.ids:
        yield _text(middle, y + _BOX_HEIGHT + 17, box.ids, 'text-anchor="middle" font-size="11"')


def _visible(name: str) -> str:
    return "".join(run.text.replace("␣", " ") for run in runs_of(name.strip()))


def _text(x: float, y: float, content: str, attributes: str) -> str:
    safe = escape(_NOT_IN_XML.sub("\ufffd", content))
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{safe}</text>'
