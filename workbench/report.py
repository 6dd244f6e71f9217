"""What a result has to say, and how that is written as HTML, Markdown and JSON.

The terminal's renderer is `cli.reports`, and the page's is `ui.widgets.report`. Any string here
may come from a user, so each renderer escapes all of them.
"""

from __future__ import annotations

import json
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import regex

from workbench.errors import Message, NamedOption, notify, worded
from workbench.wording import exact_share

if TYPE_CHECKING:
    import pandas as pd

Tone = Literal["plain", "quiet", "good", "note", "warning", "error"]
SIGNS = {"good": "✓", "note": "i", "warning": "!", "error": "✕"}
STYLES = Path(__file__).with_name("report.css")
# Characters that would act on the rest of a line, and those that a token could hide as well.
_ACTIVE = regex.compile(r"[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]")
_UNSEEN = regex.compile(r"(?! )[\p{Cc}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")
_MARKDOWN = regex.compile(
    r"[\\`*_\[\]<>|#~&$@]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d+)[.)](?= |$)", regex.IGNORECASE
)
_LONGEST_TOKEN = 80
_CHART_WIDTH = 340
# The JavaScript engine that draws charts reserves about 64 GB, and aborts the process if it cannot.
_CHART_ADDRESS_SPACE = 80 * 10**9
_NO_CHARTS = (
    "The report has no charts, because `ulimit -v` is under 80 GB. Drawing them reserves that much "
    "address space, though it uses little memory. Raise the limit to get them."
)


@dataclass(frozen=True)
class Text:
    """A paragraph. Its `label` comes first: in bold, or as a badge if the tone has a colour."""

    text: str
    tone: Tone = "plain"
    label: str = ""


@dataclass(frozen=True)
class Tokens:
    """Tokens with their invisible characters spelled out. `more` follows, as in "and 5 more"."""

    texts: Sequence[str]
    ids: Sequence[int] = ()
    more: str = ""

    def shown(self) -> Iterator[tuple[str, int | None]]:
        for index, text in enumerate(self.texts):
            short = text if len(text) <= _LONGEST_TOKEN else text[:_LONGEST_TOKEN] + "…"
            yield short, self.ids[index] if self.ids else None


@dataclass(frozen=True)
class Excerpt:
    """A line of the user's text. The span from `start` to `end` is marked, unless `end` is 0."""

    label: str
    text: str
    start: int = 0
    end: int = 0

    @property
    def parts(self) -> tuple[str, str, str]:
        return self.text[: self.start], self.text[self.start : self.end], self.text[self.end :]


Cell = str | float | Text | Tokens | None


@dataclass(frozen=True)
class Table:
    """The first `left` columns are aligned left. Numbers are written by `figure`."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: int = 1

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        left: int = 1,
        headings: Mapping[str, str] | None = None,
        formats: Mapping[str, str] | None = None,
    ) -> Table:
        """A frame's columns, without its index. `formats` has a column's, such as ".2%"."""
        names, headings, formats = list(map(str, frame.columns)), headings or {}, formats or {}
        rows = [
            [figure(value, formats.get(name, "")) for name, value in zip(names, row, strict=True)]
            for row in frame.itertuples(index=False)
        ]
        return cls([headings.get(name, name) for name in names], rows, left)


@dataclass(frozen=True)
class Chart:
    """`build` gives an Altair chart or a Vega-Lite dictionary. It is only called to draw it.

    A terminal and Markdown show `lines` instead, or leave the chart out if there are none.
    """

    title: str
    caption: str
    build: Callable[[], Any]
    lines: Sequence[str] = ()

    def specification(self) -> dict[str, Any]:
        chart = self.build()
        return dict(chart if isinstance(chart, dict) else chart.to_dict(validate=False))


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "bash"


@dataclass(frozen=True)
class Section:
    """One with a `badge` is drawn as a card. A terminal shows a folded one only on request."""

    title: str
    blocks: Sequence[Block]
    folded: bool = False
    badge: str = ""
    tone: Tone = "plain"
    # For a page to find it by. In HTML it is data-testid="wb-KEY".
    key: str = ""


Block = Text | Tokens | Excerpt | Table | Chart | Code | Section


@dataclass(frozen=True)
class Report:
    """`verdict` is one sentence. `detail` says how sure it is, or what it was measured on."""

    title: str
    verdict: str
    blocks: Sequence[Block] = ()
    detail: str = ""
    tone: Tone = "plain"
    record: Callable[[], Mapping[str, Any]] = dict
    # What Markdown has in place of `blocks`, where they are too long for a pull request.
    short: Sequence[Block] = ()

    def section(self, key: str) -> Section | None:
        return next((b for b in self.blocks if isinstance(b, Section) and b.key == key), None)

    def json(self) -> str:
        record = self.record()
        try:
            return json.dumps(record, indent=2, allow_nan=False, default=_from_numpy)
        except ValueError:
            # JSON has no NaN or infinity, so they become null.
            loose = json.dumps(record, default=_from_numpy)
            return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2)

    def html(self, name_of: Callable[[NamedOption], str] = str) -> str:
        """One file with no script, which loads nothing. `name_of` names options in messages."""
        writer = Html(lambda text: worded(text, name_of))
        return _FRAME.format(
            title=escape(plain(self.title)),
            description=escape(plain(worded(self.verdict, name_of))),
            styles=STYLES.read_text(encoding="utf-8"),
            body=writer.verdict(self) + writer.blocks(self.blocks),
        )

    def markdown(self, name_of: Callable[[NamedOption], str] = str) -> str:
        writer = _Markdown(name_of)
        opening = [f"# {writer.text(self.title)}", f"**{writer.text(self.verdict)}**"]
        parts = [*opening, writer.text(self.detail), writer.blocks(self.short or self.blocks, 2)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _repr_html_(self) -> str:
        writer = Html(lambda text: worded(text, str))
        body = writer.verdict(self) + writer.blocks(self.blocks, 3)
        return for_a_notebook("rv-notebook", STYLES.read_text(encoding="utf-8"), body)


class Reported:
    """A result that a notebook shows as its report."""

    def report(self) -> Report:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


def for_a_notebook(name: str, styles: str, body: str) -> str:
    """The other classes keep Jupyter from reading the text between two $ signs as a formula."""
    return f'<style>{styles}</style><div class="{name} tex2jax_ignore mathjax_ignore">{body}</div>'


def figure(value: object, form: str = "") -> str:
    """A table's cell. With the format ".2%", only none and all are written as 0% and 100%."""
    if value is None or value != value:
        return "–"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return value if isinstance(value, str) else str(value)
    if form == ".2%":
        return exact_share(float(value))
    return format(value, form or ("," if isinstance(value, numbers.Integral) else ",.3f"))


def plain(text: str) -> str:
    """The text with control codes and direction overrides spelled out."""
    return _ACTIVE.sub(_spelled, text)


def with_marks(text: str) -> str:
    """A token with every invisible character spelled out, other than the space."""
    return _UNSEEN.sub(_spelled, text)


def quoted(token: str) -> str:
    """A token in quotes, with invisible characters as Python's escapes. Any script stays as is."""
    return "'" + _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], token) + "'"


def _spelled(found: regex.Match[str]) -> str:
    return {"\n": "↵", "\t": "⇥"}.get(found[0], f"⟨U+{ord(found[0]):04X}⟩")


def _from_numpy(value: Any) -> Any:
    return value.tolist()


_FRAME = """<!doctype html>
<html lang="en-GB" class="rv-file">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" \
content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="description" content="{description}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{styles}</style>
</head>
<body><main>
<h1>{title}</h1>
{body}
</main></body>
</html>
"""


@dataclass(frozen=True)
class Html:
    """Blocks as HTML, for a file and for the page. `word` names the options in a message."""

    word: Callable[[str], str]

    def text(self, text: str) -> str:
        return escape(plain(self.word(text)))

    def verdict(self, report: Report) -> str:
        detail = f"<small>{self.text(report.detail)}</small>" if report.detail else ""
        return (
            f'<div class="rv-verdict rv-{report.tone}" data-testid="wb-verdict">'
            f"<p>{self.text(report.verdict)}</p>{detail}</div>\n"
        )

    def blocks(self, blocks: Iterable[Block], level: int = 2) -> str:
        parts = []
        for are_charts, run in groupby(blocks, lambda block: isinstance(block, Chart)):
            markup = "\n".join(self._block(block, level) for block in run)
            parts.append(f'<div class="rv-figures">{markup}</div>' if are_charts else markup)
        return "\n".join(parts)

    def _block(self, block: Block, level: int) -> str:
        match block:
            case Text():
                return f'<p class="rv-text rv-{block.tone}">{self._cell(block)}</p>'
            case Tokens():
                return self._cell(block)
            case Excerpt():
                before, marked, after = block.parts
                mark = f"<mark>{escape(with_marks(marked))}</mark>" if block.end else ""
                return (
                    f'<div class="rv-excerpt"><small>{self.text(block.label)}</small><span '
                    f'dir="auto">{escape(plain(before))}{mark}{escape(plain(after))}</span></div>'
                )
            case Table():
                return self._table(block)
            case Chart():
                caption = f"<b>{self.text(block.title)}</b>{self.text(block.caption)}"
                return f"<figure><figcaption>{caption}</figcaption>{_svg(block)}</figure>"
            case Code():
                lines = "\n".join(map(plain, block.text.split("\n")))
                return f"<pre>{escape(lines)}</pre>"
            case Section():
                return self._section(block, level)

    def _section(self, section: Section, level: int) -> str:
        body, title = self.blocks(section.blocks, level + 1), self.text(section.title)
        if not body and not section.badge:
            return ""
        key = f' data-testid="wb-{section.key}"' if section.key else ""
        if section.folded:
            return f"<details{key}><summary>{title}</summary>{body}</details>"
        if section.badge:
            title = f"{self._label(section.badge, section.tone)} {title}"
        heading = f"<h{level}>{title}</h{level}>" if title else ""
        kind = "rv-card" if section.badge else "rv-section"
        return f'<section class="{kind}"{key}>{heading}{body}</section>'

    def _table(self, table: Table) -> str:
        def row(cells: Sequence[Cell], tag: str) -> str:
            aligned = (' class="rv-left"' if i < table.left else "" for i in range(len(cells)))
            pairs = zip(aligned, map(self._cell, cells), strict=True)
            return f"<tr>{''.join(f'<{tag}{side}>{cell}</{tag}>' for side, cell in pairs)}</tr>\n"

        head = f"<thead>{row(table.header, 'th')}</thead>" if any(table.header) else ""
        body = "".join(row(cells, "td") for cells in table.rows)
        return (
            f'<div class="rv-table" tabindex="0"><table>{head}<tbody>{body}</tbody></table></div>'
        )

    def _cell(self, cell: Cell) -> str:
        if isinstance(cell, Text):
            # A colon parts a label in bold from its text. A badge needs none.
            colon = ":" if cell.text and cell.tone not in SIGNS else ""
            label = self._label(Message(cell.label, colon), cell.tone) if cell.label else ""
            return f"{label} {self.text(cell.text)}".strip()
        if isinstance(cell, Tokens):
            chips = [
                f'<span class="rv-token"><code dir="auto">{escape(with_marks(text))}</code>'
                + ("</span>" if id is None else f"<small>id {id}</small></span>")
                for text, id in cell.shown()
            ]
            more = f"<small>{self.text(cell.more)}</small>" if cell.more else ""
            return f'<div class="rv-tokens">{"".join(chips)}{more}</div>'
        return f"<bdi>{self.text(figure(cell))}</bdi>"

    def _label(self, label: str, tone: Tone) -> str:
        if tone not in SIGNS:
            return f"<b>{self.text(label)}</b>"
        sign = f'<span aria-hidden="true">{SIGNS[tone]}</span>'
        return f'<span class="rv-badge rv-{tone}">{sign} {self.text(label)}</span>'


def _svg(chart: Chart) -> str:
    """Vega escapes the labels. Control codes in them are for `build` to remove, with `plain`."""
    if sys.platform == "linux":
        import resource

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if limit != resource.RLIM_INFINITY and limit < _CHART_ADDRESS_SPACE:
            notify(_NO_CHARTS, "charts-skipped")
            return f'<p class="rv-text rv-quiet">{escape(_NO_CHARTS)}</p>'
    import vl_convert

    style = {"view": {"stroke": None}, "axis": {"gridColor": "#e8e8ea", "titleFontWeight": 400}}
    sized = {"width": _CHART_WIDTH, "autosize": "pad", "config": style}
    specification = chart.specification() | sized
    return vl_convert.vegalite_to_svg(specification, allowed_base_urls=[])


@dataclass(frozen=True)
class _Markdown:
    name_of: Callable[[NamedOption], str]

    def text(self, text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", plain(worded(text, self.name_of)).strip())

    def blocks(self, blocks: Iterable[Block], level: int) -> str:
        return "\n\n".join(filter(None, (self._block(block, level) for block in blocks)))

    def _block(self, block: Block, level: int) -> str:
        match block:
            case Text() | Tokens():
                return self._cell(block)
            case Excerpt():
                before, marked, after = block.parts
                line = f"{before}⟦{with_marks(marked)}⟧{after}" if block.end else block.text
                return f"> {self.text(f'{block.label}: {line}')}"
            case Table():
                rule = [":--" if i < block.left else "--:" for i in range(len(block.header))]
                head, *rows = (
                    [regex.sub(r"\\?\|", r"\\|", self._cell(cell)) for cell in row]
                    for row in (block.header, *block.rows)
                )
                return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))
            case Chart():
                shown: list[Block] = [Text(block.title), Code("\n".join(block.lines), "text")]
                return self.blocks(shown, level) if block.lines else ""
            case Code():
                lines = "\n".join(map(plain, block.text.split("\n")))
                fence = _backticks(lines, 3)
                return f"{fence}{block.language}\n{lines}\n{fence}"
            case Section():
                body = self.blocks(block.blocks, level + 1)
                title = f"{block.badge}: {block.title}" if block.badge else block.title
                if not title or not (body or block.badge):
                    return body
                if block.folded:
                    summary = f"<summary>{escape(plain(title))}</summary>"
                    return f"<details>{summary}\n\n{body}\n\n</details>"
                return f"{'#' * level} {self.text(title)}\n\n{body}".rstrip()

    def _cell(self, cell: Cell) -> str:
        if isinstance(cell, Text):
            label = f"**{self.text(cell.label)}{':' if cell.text else ''}**" if cell.label else ""
            return f"{label} {self.text(cell.text)}".strip()
        if isinstance(cell, Tokens):
            parts = []
            for text, id in cell.shown():
                fence = _backticks(text, 1)
                parts.append(f"{fence}{quoted(text)}{fence}" + ("" if id is None else f" ({id})"))
            return " ".join([*parts, self.text(cell.more)]).strip()
        return self.text(figure(cell))


def _backticks(text: str, fewest: int) -> str:
    """A run that is longer than any in the text."""
    return "`" * max([fewest, *(len(run) + 1 for run in regex.findall("`+", text))])
