"""A report on a page. Users' text goes through HTML, since Streamlit would read it as Markdown."""

import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from html import escape
from itertools import groupby
from typing import Any

import streamlit as st

from workbench.report import STYLES, Block, Chart, Code, Html, Report, Section, plain
from workbench.ui.server.classroom import without_server_paths
from workbench.ui.widgets.messages import naming

_HTML = Html(lambda text: without_server_paths(naming(text)))
# Streamlit fits a chart's axes within its height unless told to add them to it.
FIT_WIDTH: Any = {"type": "fit-x", "contains": "padding"}


def show_report(report: Report) -> None:
    show_verdict(report)
    show_blocks(*report.blocks)


def show_verdict(report: Report) -> None:
    st.html(STYLES)
    st.html(_HTML.verdict(report))


def show_blocks(*blocks: Block | None, level: int = 3) -> None:
    """None is skipped, so that `report.section(key)` can be passed. `level` is the headings'."""
    st.html(STYLES)
    _draw((block for block in blocks if block is not None), level)


def report_downloads(report: Report | Callable[[], Report], name: str) -> None:
    """Each file is made only when its button is pressed. `name` has no extension."""
    made = report if callable(report) else lambda: report
    row = st.container(horizontal=True)
    for label, content, extension, mime in (
        ("Download the report", lambda: made().html(), "html", "text/html"),
        ("Download as Markdown", lambda: made().markdown(), "md", "text/markdown"),
        ("Download as JSON", lambda: made().json(), "json", "application/json"),
    ):
        file, icon = f"{name}.{extension}", ":material/download:"
        row.download_button(label, content, file, mime, icon=icon, on_click="ignore")


def _draw(blocks: Iterable[Block], level: int) -> None:
    for kind, run in groupby(blocks, _kind):
        if kind is None:
            if markup := _HTML.blocks(run, level):
                st.html(markup)
        elif kind is Chart:
            _charts([block for block in run if isinstance(block, Chart)])
        else:
            for block in run:
                if isinstance(block, Code):
                    st.code("\n".join(map(plain, block.text.split("\n"))), block.language)
                elif isinstance(block, Section) and block.blocks:
                    _section(block, level)


def _kind(block: Block) -> type | None:
    """None for a block that is plain HTML. Several of those in a row make one element."""
    if isinstance(block, Section):
        has_heading = block.title and not block.badge
        return Section if has_heading or any(map(_kind, block.blocks)) else None
    return type(block) if isinstance(block, Chart | Code) else None


def _section(section: Section, level: int) -> None:
    # The key needs one element of HTML to go on.
    is_html = not any(map(_kind, section.blocks))
    body = [Section("", section.blocks, key=section.key)] if is_html else section.blocks
    if section.title and not section.folded:
        st.markdown(f"{'#' * level} {literal(section.title)}", anchors=False)
    with st.expander(literal(section.title)) if section.folded else nullcontext():
        _draw(body, level + 1)


def _charts(charts: list[Chart]) -> None:
    for first in range(0, len(charts), 2):
        columns = st.columns(min(len(charts), 2), gap="large")
        for column, chart in zip(columns, charts[first : first + 2], strict=False):
            column.markdown(f"**{literal(chart.title)}**")
            column.vega_lite_chart(chart.specification() | {"autosize": FIT_WIDTH}, width="stretch")
            if chart.caption:
                column.caption(literal(chart.caption))


def literal(text: str) -> str:
    """For a label that Streamlit reads as Markdown."""
    return re.sub(r"[\\`*_\[\]<>|#~&$@:]", r"\\\g<0>", plain(text))


def command_box(command: str) -> None:
    """A command to copy. `st.code` would load a 1.5 MB highlighter before the page is drawn."""
    code = f"<code>{escape(command)}</code>"
    st.html(f'<div class="wb-command">{code}<button type="button">Copy</button></div>')


def figures_markup(figures: Iterable[tuple[str, str, str]]) -> str:
    """A row of figures, each given as its name, value and tooltip."""
    items = "".join(
        f'<div title="{escape(tip)}"><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>'
        for name, value, tip in figures
    )
    return f'<dl class="wb-counts" data-testid="wb-counts">{items}</dl>'
