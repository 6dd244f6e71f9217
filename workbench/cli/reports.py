"""A report in a terminal, and the flags that ask for it as JSON or in a file."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from typer import Option

from workbench.analysis.evidence.request import EvidenceRequest
from workbench.cli.reading import sources_of
from workbench.cli.terminal import as_flag, inert, say
from workbench.errors import SettingError, StorageError, worded
from workbench.files import files_at, same_file, write_file
from workbench.options import option
from workbench.report import (
    Block,
    Cell,
    Chart,
    Code,
    Excerpt,
    Report,
    Section,
    Table,
    Text,
    Tokens,
    figure,
    quoted,
)
from workbench.text.options import ReadOptions
from workbench.text.sources import STANDARD_INPUT

_Request = TypeVar("_Request", bound=EvidenceRequest)


@dataclass(frozen=True)
class ReportFlags:
    """A command calls `check` before its work, and `show` after it."""

    as_json: bool = option(False, "JSON", "Print the result as JSON.", flag="--json")
    report: str | None = option(
        None, "Report", "Also write a report to this file.", metavar="FILE.html|FILE.md"
    )
    details: bool = option(False, "Details", "Print every section of the result.")

    def check(self, inputs: Iterable[str] = ()) -> None:
        """Refuse a report that could not be written, or that would replace one of `inputs`."""
        if (name := self.report) is None:
            return
        if not name.lower().endswith((".html", ".htm", ".md")):
            raise SettingError(
                f"A report is HTML or Markdown, and {name!r} names neither.",
                "End it in .html or .md. For JSON, give --json and redirect the output.",
            )
        for each in inputs:
            if Path(name) == Path(each) or any(same_file(name, file) for file in files_at(each)):
                raise SettingError(
                    f"The report would replace the input {name!r}.", "Name another file."
                )
        path = Path(os.path.realpath(name))
        if os.path.isdir(path) or not os.access(f"{path.parent}/", os.W_OK):  # noqa: PTH112
            raise StorageError(
                f"Cannot write {name!r}.", "Name a file in a folder that exists and is writable."
            )

    def show(self, report: Report) -> None:
        if self.report is not None:
            write = report.markdown if self.report.lower().endswith(".md") else report.html
            write_file(self.report, write(as_flag).encode())
        print(report.json() if self.as_json else terminal_text(report, self.details))
        if self.report is not None:
            say(f"Wrote the report to {self.report!r}.")


TEXT_ONLY = ReportFlags()


def terminal_text(report: Report, details: bool = False) -> str:
    opening = "\n".join(_line(text) for text in (report.verdict, report.detail) if text)
    parts = [opening, _blocks(report.blocks, details)]
    if not details and (hidden := list(dict.fromkeys(_folded(report.blocks)))):
        parts.append(_line(f"Add --details to see: {', '.join(hidden)}."))
    return "\n\n".join(filter(None, parts))


def print_blocks(*blocks: Block) -> None:
    """For a command that has a table to show, and no report."""
    print(_blocks(blocks, details=True))


def _folded(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Section) and not block.folded:
            yield from _folded(block.blocks)
        elif isinstance(block, Section) and _blocks(block.blocks, details=True):
            yield block.title


def _blocks(blocks: Iterable[Block], details: bool) -> str:
    """Single lines follow one another. Larger blocks have an empty line around them."""
    whole, was_large = "", False
    for block in blocks:
        if text := _block(block, details):
            is_large = not isinstance(block, Text | Tokens | Excerpt)
            if whole:
                whole += "\n\n" if is_large or was_large else "\n"
            whole, was_large = whole + text, is_large
    return whole


def _block(block: Block, details: bool) -> str:
    match block:
        case Text() | Tokens():
            return _cell(block)
        case Excerpt():
            before, marked, after = block.parts
            text = f"{before}⟦{quoted(marked)[1:-1]}⟧{after}" if block.end else block.text
            return _line(f"{block.label}: {text}")
        case Table():
            return _table(block)
        case Chart():
            return "\n".join(map(_line, [block.title, *block.lines])) if block.lines else ""
        case Code():
            return inert(block.text, keep="\n")
        case Section():
            body = "" if block.folded and not details else _blocks(block.blocks, details)
            if block.badge:
                lines = [f"  {line}".rstrip(" ") for line in body.split("\n") if body]
                return "\n".join([_line(f"{block.badge}: {block.title}"), *lines])
            return f"{_line(block.title)}\n{body}" if block.title and body else body


def _table(table: Table) -> str:
    """Columns are never cut short to fit."""
    from rich.cells import cell_len

    given = [table.header, *table.rows] if any(table.header) else table.rows
    rows = [list(map(_cell, row)) for row in given]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (row[i] + gap if i < table.left else gap + row[i] for i, gap in enumerate(gaps))
        lines.append("  ".join(padded).rstrip(" "))
    return "\n".join(lines)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Text):
        return ": ".join(_line(part) for part in (cell.label, cell.text) if part)
    if isinstance(cell, Tokens):
        shown = [quoted(text) + ("" if id is None else f" ({id})") for text, id in cell.shown()]
        return " ".join([*shown, _line(cell.more)]).rstrip(" ")
    return _line(figure(cell))


def _line(text: str) -> str:
    return inert(worded(text, as_flag))


NoGroupsOption = Annotated[bool, Option("--no-groups", help="Do not group by column or file.")]


def group_choice(group: str | None, no_groups: bool) -> str | Literal[False] | None:
    """The two flags as one value, as `groups` of `wb.review` takes it."""
    if group is None:
        return False if no_groups else None
    if no_groups:
        raise SettingError("--no-groups contradicts --group.", "Give one of them.")
    return group


def read_evidence(evidence: _Request, reading: ReadOptions, column: str | None) -> _Request:
    """The request with its files to fit on read, in the same way as the corpus."""
    from workbench.text.corpus import columns_of, read_corpus

    if STANDARD_INPUT in evidence.files:
        raise SettingError("Only the corpus can come from standard input.", "Name a file.")
    if not evidence.fit_on:
        return evidence
    sources = sources_of(list(evidence.fit_on), reading)
    has_column = any(column in (columns_of(source) or ()) for source in sources)
    texts = read_corpus(*sources, column=column if has_column else None)
    return replace(evidence, fit_on=texts).read()
