"""Files with a word and its tags on each line, and a blank line after each sentence."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from workbench.errors import CorpusError
from workbench.text.options import Reading, option
from workbench.text.reading.lines import all_lines, too_long
from workbench.text.sources import Input
from workbench.text.tables.lists import joined
from workbench.text.tables.rows import Rows

WORD_NAMES = ("tokens", "words", "token", "word", "form")
TAG_NAMES = ("tags", "tag", "ner_tags", "ner_tag", "ner", "labels", "label", "upos", "pos")
_CONLLU = ("id", "text", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_CONLL_2003 = ("text", "pos_tags", "chunk_tags", "ner_tags")
# In these columns of CoNLL-U, _ means that the word was not annotated.
_ANNOTATIONS = ("upos", "xpos", "head", "deprel")
_DOCUMENT_START = "-DOCSTART-"
# "#" can be a word too, as in CoNLL-2003's "# # I-NP O".
_COMMENT = re.compile(r"# ?(id |new(doc|par)\b|[\w.:-]+ ?= )|# [^\t]*\w=")
# CoNLL-U numbers a contraction 1-2, before its words, and an elided word 8.1.
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")
_ENDS_QUOTED = re.compile(r'\t"[^"\t]+"$')
_SPAN_TAG = re.compile(r"O|[BIESLU]([-_]\S+)?")
_CAPITAL_TAG = re.compile(r"[A-Z][A-Z$+|_-]*[0-9]?|[^\w\s]+|-[A-Z]+-")
_SAMPLED_LINES, _MOST_TITLE_LINES = 1000, 6


@dataclass(frozen=True)
class _Layout:
    # A space stands for any run of spaces and tabs.
    separator: str
    width: int
    header: tuple[str, ...]
    # 0 if there is no header.
    header_line: int
    # Whether each line begins with its word's number.
    numbered: bool
    sentences: list[list[list[str]]]

    @property
    def word(self) -> int:
        names = [name.casefold() for name in self.header]
        return next((i for i, name in enumerate(names) if name in WORD_NAMES), int(self.numbered))


def looks_like_conll(lines: Sequence[str], *, table_wanted: bool) -> bool:
    """`lines` are a file's first, with the blank ones."""
    if not any(not line.strip(" \t,;") or line.count("\t") == len(_CONLLU) - 1 for line in lines):
        return False
    layout = _layout(lines)
    rows = [row for sentence in layout.sentences for row in sentence]
    if layout.width < 2 or not rows or sum(len(r) != layout.width for r in rows) > len(rows) / 5:
        return False
    rows = [row for row in rows if len(row) == layout.width]
    if lines[0].startswith(_DOCUMENT_START) or (layout.numbered and layout.width == len(_CONLLU)):
        return True
    # A table may have blank rows too, but its texts are longer than a word.
    phrases = sum(any(" " in cell.strip() for cell in row) for row in rows)
    if phrases > len(rows) / 5 or len(rows) == len(layout.sentences):
        return False
    tags = [row[-1].strip() for row in rows]
    if all(map(_SPAN_TAG.fullmatch, tags)) and any(tag == "O" or tag[1:] for tag in tags):
        return True
    if not layout.sentences[1:] or (layout.separator in ",;" and not layout.header):
        return False
    names = {cell.casefold() for cell in layout.header or rows[0]}
    if names & {"text", "id", "label"} and not (layout.header and names & {*WORD_NAMES}):
        return False
    capitals = all(map(_CAPITAL_TAG.fullmatch, tags)) and any(map(str.isupper, tags))
    if capitals and not all(row[layout.word].isupper() for row in rows):
        return True
    return layout.separator != " " and (table_wanted or len(set(tags)) <= len(tags) / 2)


class ConllRows(Rows):
    """A row for each sentence."""

    def __init__(self, source: Input) -> None:
        self._source, options = source, source.options
        lines = list(islice(all_lines(source), _SAMPLED_LINES))
        self._layout = layout = _layout(lines, options.separator, options.header_line)
        if not layout.sentences:
            raise CorpusError(
                f"{source.name!r} has no words.", "Give a file with one on each line."
            )
        if not options.header_line and any(map(str.strip, lines[: max(layout.header_line - 1, 0)])):
            source.notify(
                f"header on line {layout.header_line}",
                f"Taking line {layout.header_line} of {source.name!r} as its header, and skipping "
                f"what is above it. If that is wrong, give {option('header_line')}.",
            )
        columns = _columns(layout)
        self.reading = Reading(
            name=source.name,
            format="conll",
            encoding=source.encoding,
            separator=layout.separator,
            columns=columns,
        )
        self.aliases = {f"column {place + 1}": place for place in range(layout.width)}
        self.aliases |= dict.fromkeys(("text", *WORD_NAMES), layout.word)
        if not layout.header and layout.width > layout.word + 1:
            main = columns.index("upos") if columns == _CONLLU else layout.width - 1
            self.aliases |= dict.fromkeys(("tag", "tags", "label", "labels"), main)
            if columns != _CONLLU:
                self.aliases |= dict.fromkeys(("ner", "ner_tags"), main)
            if columns == _CONLL_2003:
                self.aliases |= {"pos": 1, "chunk": 2}

    def __iter__(self) -> Iterator[list[str]]:
        columns = self.reading.columns
        blanked = [columns == _CONLLU and name in _ANNOTATIONS for name in columns]
        for sentence in self._sentences():
            yield [
                joined(["" if blank and cell == "_" else cell for cell in cells])
                for cells, blank in zip(zip(*sentence, strict=True), blanked, strict=True)
            ]

    def cells(self, index: int) -> Iterator[str]:
        return map(str, super().cells(index))

    def _sentences(self) -> Iterator[list[list[str]]]:
        source, layout = self._source, self._layout
        sentence: list[list[str]] = []
        size = 0
        lines = _cut(all_lines(source), layout.separator, layout.header_line)
        for number, cells in lines:
            if not cells:
                if sentence:
                    yield sentence
                sentence, size = [], 0
            elif tuple(cells) == layout.header or (
                layout.numbered and (cells[0].startswith("#") or _NOT_A_WORD.fullmatch(cells[0]))
            ):
                continue
            elif len(cells) < layout.width or any(cells[layout.width :]):
                raise CorpusError(
                    f"Line {number:,} of {source.name!r} has {len(cells)} "
                    f"cell{'s' * (len(cells) > 1)}, but the other words have {layout.width}.",
                    f"Mend it, or give {option('separator')} or {option('format', 'text')}.",
                )
            else:
                sentence.append(cells[: layout.width])
                if (size := size + len(cells[layout.word])) > source.limits.document_characters:
                    raise too_long(source, number, "The sentence at line")
        if sentence:
            yield sentence


def _cut(
    lines: Iterable[str], separator: str, header_line: int | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells, of which a sentence's end has none. Comments are left out."""
    between = True
    for number, line in enumerate(lines, 1):
        # Files joined with cat keep their byte order marks.
        line = line.removeprefix("\ufeff")
        if number < (header_line or 0):
            continue
        if not line.strip(f" \t{separator}") or line.startswith(_DOCUMENT_START):
            between = True
            yield number, []
        elif not (between and _COMMENT.match(line)):
            between = False
            yield number, _cells(line, separator)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.split("[ \t]+", line.strip(" \t"))
    # R quotes every cell. Elsewhere between tabs, a quote is a word.
    if separator != "\t" or _ENDS_QUOTED.search(line):
        return [
            cell.strip(" ")
            for cell in next(csv.reader([line.replace("\r", "")], delimiter=separator))
        ]
    # A spreadsheet or pandas saves that word as four quotes.
    return ['"' if cell == '""""' else cell.strip(" ") for cell in line.split("\t")]


def _layout(
    lines: Sequence[str], separator: str | None = None, header_line: int | None = None
) -> _Layout:
    if separator is None:
        plain = [x for x in lines if x.strip() and not x.startswith(("#", _DOCUMENT_START))]
        separator = next((m for m in "\t ;," if 2 * sum(m in x for x in plain) > len(plain)), "\t")
    numbered_lines = list(_cut(lines, separator, header_line))
    line, header = (0, ()) if header_line == 0 else _header(numbered_lines, bool(header_line))
    cut = (cells for number, cells in numbered_lines if number > line)
    sentences = [list(rows) for has_cells, rows in groupby(cut, bool) if has_cells]
    words = [
        [row for row in rows if not row[0].startswith("#") and not _NOT_A_WORD.fullmatch(row[0])]
        for rows in sentences
    ]
    numbered = any(words) and all(
        row[1:] and row[0] == str(number) for rows in words for number, row in enumerate(rows, 1)
    )
    sentences = list(filter(None, words if numbered else sentences))
    widths = Counter(len(row) for rows in sentences for row in rows)
    width = len(header) or max(widths, key=lambda cells: (widths[cells], cells), default=0)
    return _Layout(separator, width, header, line, numbered, sentences)


def _header(lines: Sequence[tuple[int, list[str]]], is_first: bool) -> tuple[int, tuple[str, ...]]:
    for number, cells in islice((line for line in lines if line[1]), _MOST_TITLE_LINES):
        names = {cell.casefold() for cell in cells}
        if is_first or (names & {"text", *WORD_NAMES} and names & {*TAG_NAMES}):
            return number, tuple(cells)
        # "word" may be a word and "POS" its tag, so nothing below a tagged word is a header.
        if cells[1:] and _CAPITAL_TAG.fullmatch(cells[-1]):
            break
    return 0, ()


def _columns(layout: _Layout) -> tuple[str, ...]:
    names = [f"column {place + 1}" for place in range(layout.width)]
    if layout.header:
        return tuple(given or name for given, name in zip(layout.header, names, strict=True))
    if layout.numbered and layout.width == len(_CONLLU):
        return _CONLLU
    rows = (row for rows in layout.sentences for row in rows if len(row) == len(_CONLL_2003))
    if layout.width == len(_CONLL_2003) and any(row[2][1:] == "-NP" for row in rows):
        return _CONLL_2003
    names[-1] = "tags"
    names[layout.word] = "text"
    return tuple(names)
