"""A word as a grid with a column for each byte: characters, their bytes, then the merges."""

from collections.abc import Iterator

from workbench.explaining import wording
from workbench.explaining.html_parts import inline, literal, rows
from workbench.explaining.records import Derivation, Part

_MOST_BYTES = 240
# In attributes, since a notebook runs these but loads no script of ours.
_SHOW = (
    "const tree=this.closest('.wb-merges');"
    "tree.querySelector('output').value=this.value;"
    "for(const node of tree.querySelectorAll('[data-step]')){"
    "const ahead=node.dataset.step-this.value;"
    "node.classList.toggle('wb-later',ahead>0);node.classList.toggle('wb-now',!ahead)}"
)
_MOVE = "const s=this.parentNode.querySelector('input');s.step{}();s.oninput()"


def merge_tree(found: Derivation) -> str:
    def named(part: Part) -> str:
        return literal(wording.with_affixes(found, part))

    count = len(found.merges)
    if not count:
        return grid(found) + (f"<small>{wording.NO_MERGE}</small>" if found.parts[1:] else "")
    listed = (
        f'<span data-step="{step}"><small>{step}. rank {rank:,}</small> '
        f"{named(left)} + {named(right)} → {named(result)}</span>"
        for step, (rank, left, right, result) in enumerate(found.merges, 1)
    )
    return (
        '<div class="wb-merges"><div class="wb-stepper">'
        f'<button aria-label="Previous merge" onclick="{_MOVE.format("Down")}">←</button>'
        f'<input type="range" aria-label="Merges made" min="0" max="{count}" value="{count}" '
        f'oninput="{_SHOW}">'
        f'<button aria-label="Next merge" onclick="{_MOVE.format("Up")}">→</button>'
        f"<small><output>{count}</output> of {count}</small></div>{grid(found)}"
        f"<details><summary><small>The merges in order</small></summary>{rows(listed, count)}"
        "</details></div>"
    )


def grid(found: Derivation) -> str:
    cut = "<small>The start of a longer word.</small>" if len(found.content) > _MOST_BYTES else ""
    return f'<div class="wb-tree" dir="ltr" tabindex="0">{"".join(_cells(found))}</div>{cut}'


def _cells(found: Derivation) -> Iterator[str]:
    in_bytes, final = wording.uses_bytes(found), set(found.parts)
    leaves = {(part.start, part.end): part for part in found.leaves or found.parts}

    def style(start: int, end: int) -> str:
        part = leaves.get((start, end))
        return ("wb-lost" if part.unknown else "wb-final") if part and part in final else ""

    for own, start in wording.characters(found.content[: _MOST_BYTES + 4]):
        end = start + len(own)
        if not in_bytes:
            yield _cell(f"wb-node {style(start, end)}", 1, 2, start, end, inline(own))
            continue
        yield _cell("wb-character", 1, 2, start, end, inline(own))
        for at, byte in enumerate(own, start):
            yield _cell(f"wb-node {style(at, at + 1)}", 2, 3, at, at + 1, f"<tt>{byte:02X}</tt>")
    # The row below each part. A merge goes under the lower of its two, and the other reaches it.
    first, below = 2 + in_bytes, dict[Part, int]()
    for step, (rank, left, right, result) in enumerate(found.merges, 1):
        row = max(below.get(left, first), below.get(right, first))
        below[result] = row + 1
        for part in (left, right):
            if (top := below.get(part, first)) < row:
                yield _cell("wb-branch", top, row, part.start, part.end, "", step)
        label = f"{inline(wording.with_affixes(found, result))}<small>{rank}</small>"
        kind = "wb-node wb-final" if result in final else "wb-node"
        yield _cell(kind, row, row + 1, result.start, result.end, label, step)


def _cell(style: str, top: int, bottom: int, start: int, end: int, body: str, step: int = 0) -> str:
    if end > _MOST_BYTES:
        return ""
    at = f' data-step="{step}"' if step else ""
    area = f"{top}/{start + 1}/{bottom}/{end + 1}"
    return f'<div class="{style}" style="grid-area:{area}"{at}>{body}</div>'
