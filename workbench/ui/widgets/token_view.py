"""The token view: a text drawn with its tokens, for any Encoder."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from html import escape
from os.path import commonprefix
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.drawing import saving
from workbench.drawing.layout import PAGE_LENGTH, Cell, lay_out, page_spans, role_of, runs_of
from workbench.drawing.split import Split, dropped_in, svg_of
from workbench.explaining.wording import readable_entry
from workbench.tokenizers.capabilities import Commanding, offering
from workbench.tokens import Encoder, Piece
from workbench.ui.widgets.component import mount

STYLES = Path(__file__).with_suffix(".css")


def token_view(
    encoder: Encoder,
    text: str,
    *,
    key: str,
    pieces: Sequence[Piece] | None = None,
    legend: bool = True,
) -> None:
    """Draw a text with its tokens. A caller that passes them gives the text after its steps."""
    if pieces is None:
        pieces, typed, text = encoder.split(text), text, encoder.prepare(text)
        if text != typed:
            before_and_after([(typed, text)])
    split = Split(pieces, text, encoder.specials.unknown, encoder.decode)
    above = st.container()
    page = chosen_page(text, f"{key}-page")
    with above:
        mount_view({"drawing": drawing_of(encoder, split, page) | {"legend": legend}}, key=key)
        svg_button(lambda: {"": split}, key=key, show_ids=False, span=page)


def drawing_of(
    encoder: Encoder, split: Split, page: tuple[int, int], template: Container[int] = ()
) -> dict[str, Any]:
    """What the browser needs to draw one page. It also takes `showIds`, `legend`, `choosable`.

    `template` holds the indices of the tokens that a chat template wrote.
    """
    text, unknown = split.text, split.unknown
    lines = lay_out(text, split, unknown=unknown, span=page, dropped=dropped_in(split, page))
    drawn = {index: split[index] for line in lines for cell in line for index in cell.pieces}
    roles = {
        index: "control" if role_of(piece, unknown) == "special" else "template"
        for index, piece in drawn.items()
        if index in template and piece.id != unknown
    } | dict.fromkeys(_commands_among(drawn, encoder, text), "command")
    return {
        "lines": [[_packed(cell, roles) for cell in line] for line in lines],
        "pieces": {
            index: (piece.id, roles.get(index) or role_of(piece, unknown))
            for index, piece in drawn.items()
        },
        "entries": {p.id: runs_of(readable_entry(encoder, p.id, p.token)) for p in drawn.values()},
        "characters": page[1] - page[0],
    }


def mount_view(
    part: Mapping[str, Any],
    *,
    key: str,
    ticket: str | None = None,
    on_choose: Callable[[int, int], None] | None = None,
) -> None:
    """Show the part's `drawing` with its span `chosen` outlined. `on_choose` gets the user's."""

    def choose() -> None:
        if on_choose is not None and (span := st.session_state[key].get("choice")):
            on_choose(int(span[0]), int(span[1]))

    mount("token_view", part, key=key, ticket=ticket, on_choice_change=choose)


def _commands_among(drawn: Mapping[int, Piece], encoder: Encoder, text: str) -> set[int]:
    if not offering(encoder, Commanding):
        return set()
    # The other special tokens are unknown tokens, whose text is not their own spelling.
    return {
        index
        for index, piece in drawn.items()
        if piece.kind == "special" and text.endswith(piece.token, piece.start, piece.end)
    }


def _packed(cell: Cell, roles: Mapping[int, str]) -> tuple[Any, ...]:
    given = (roles[index] for index in cell.pieces if index in roles and cell.role != "dropped")
    role = next(given, cell.role)
    return cell.start, cell.end, cell.pieces, role, cell.runs, cell.connected


def chosen_page(text: str, key: str, length: int = PAGE_LENGTH) -> tuple[int, int]:
    spans = page_spans(text, length)
    if len(spans) == 1:
        return spans[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        start, end = spans[page_control(len(spans), key)]
        st.caption(f"of {len(spans):,}: characters {start + 1:,} to {end:,} of {len(text):,}")
    return start, end


def page_control(pages: int, key: str) -> int:
    """The index of the chosen page."""
    st.session_state[key] = min(st.session_state.get(key, 1), pages)
    return st.number_input("Page", 1, pages, key=key, width=140) - 1


_LONGEST = 160
_LEAD = 40


def before_and_after(pairs: Iterable[tuple[str, str]]) -> None:
    """A long text is shown from a little before its first change."""
    rows = []
    for pair in pairs:
        same = len(commonprefix(pair))  # noqa: RUF071 (these are not paths)
        start = same - _LEAD if same > _LONGEST - _LEAD else 0
        rows.append("".join(f'<td dir="auto">{_excerpt(text, start)}</td>' for text in pair))
    st.html(
        '<table class="wb-table wb-pairs" data-testid="wb-before-after"><thead><tr>'
        "<th>Before the steps</th><th>After</th></tr></thead>"
        f"<tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table>"
    )


def _excerpt(text: str, start: int) -> str:
    shown = "".join(
        (" " if run.text == "␣" else f"<i>{run.text}</i>") if run.is_mark else escape(run.text)
        for run in runs_of(text[start : start + _LONGEST])
    )
    lead, tail = ("<i>…</i>" if cut else "" for cut in (start, text[start + _LONGEST :]))
    return f"{lead}{shown}{tail}" if text else "<i>nothing is left</i>"


def svg_button(
    splits: Callable[[], Mapping[str, Split]],
    *,
    key: str,
    show_ids: bool,
    span: tuple[int, int] | Callable[[], tuple[int, int]] | None = None,
) -> None:
    """Nothing is drawn until it is clicked, so that typing does not pay for it."""
    with st.container(horizontal=True, horizontal_alignment="right", key=f"wb-svg-{key}"):
        st.download_button(
            "SVG",
            lambda: svg_of(splits(), show_ids=show_ids, span=span() if callable(span) else span),
            "tokens.svg",
            "image/svg+xml",
            key=f"{key}-svg",
            on_click="ignore",
            type="tertiary",
        )
        st.html(saving.buttons("tokens", of=".wb-view", formats=["PNG"]), width="content")


_PRECEDENCE = ("context", "learned", "context-cut", "learned-cut")


def loss_mask_view(
    encoder: Encoder, split: Split, learned: Sequence[bool], kept: range, *, key: str
) -> None:
    """`kept` holds the indices of the tokens that truncation leaves."""
    above = st.container(key=f"wb-mask-{key}")
    # A long conversation opens on the page where it is cut.
    if st.session_state.get(f"{key}-shown") != (shown := hash((split.text, kept))):
        edge = kept.start or kept.stop
        place = split[edge].start if edge < len(split) else 0
        st.session_state[f"{key}-page"] = sum(start <= place for start, _ in page_spans(split.text))
        st.session_state[f"{key}-shown"] = shown
    page = chosen_page(split.text, f"{key}-page")
    with above:
        mount_view({"drawing": masked_drawing(encoder, split, learned, kept, page)}, key=key)


def masked_drawing(
    encoder: Encoder, split: Split, learned: Sequence[bool], kept: range, page: tuple[int, int]
) -> dict[str, Any]:
    drawing = drawing_of(encoder, split, page)
    roles = {
        index: ("learned" if learned[index] else "context") + ("" if index in kept else "-cut")
        for index in drawing["pieces"]
    }
    cuts = sorted({kept.start, kept.stop} & roles.keys() - {0})
    lines: list[list[tuple[Any, ...]]] = []
    for line in drawing["lines"]:
        lines.append([])
        for start, end, pieces, role, *looks in line:
            while cuts and cuts[0] in pieces:
                cuts.pop(0)
                sign = [(f"✂ cut to {len(kept):,}", True)]
                lines[-1].append((start, start, (), "scissors", sign, False))
            # A character that is cut part-way through its tokens is lost.
            shown = max(map(roles.__getitem__, pieces), key=_PRECEDENCE.index, default=role)
            lines[-1].append((start, end, pieces, shown, *looks))
    named = {index: (split[index].id, role) for index, role in roles.items()}
    return drawing | {"lines": lines, "pieces": named, "legend": True}
