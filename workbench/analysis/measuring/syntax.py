"""The leaves of programs' syntax trees, from tree-sitter."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from workbench.analysis.measuring.cache import Cache
from workbench.analysis.measuring.cannot_measure import CannotMeasureError
from workbench.analysis.measuring.documents import Counts, Documents
from workbench.analysis.measuring.sampling import in_random_order
from workbench.analysis.measuring.units import Units, units_of
from workbench.analysis.measuring.unseen import listed
from workbench.errors import Message, NamedOption, SettingError
from workbench.tokens import offsets_of
from workbench.wording import counted

if TYPE_CHECKING:
    from tree_sitter import Parser

LANGUAGES = {"python": "Python", "javascript": "JavaScript"}
MOST_DOCUMENTS = 2000
MOST_CHARACTERS = 2_500_000
LONGEST_FILE = 500_000
# The share of the documents that must parse. Many lines of a file, or of prose, parse by chance.
FEWEST_FILES, FEWEST_LINES = 0.2, 0.9
# Failing is slow, so a corpus of which this much has failed is judged on that.
_MOST_FAILED_CHARACTERS = 200_000
_FEWEST_TRIED = 10

# A refusal is kept too, as its cause: a page asks again at each rerun.
UNITS = Cache[Units | str](6, lambda units: 1, fewest=6)


def syntax_units(documents: Documents, language: str | None = None) -> Units:
    """With no language, each document is of the first in which it parses."""
    if language is not None and language not in LANGUAGES:
        raise SettingError(
            f"There is no grammar for {language!r}.", f"There are {listed(LANGUAGES)}."
        )
    names = [language] if language else list(LANGUAGES)
    found = UNITS.get((documents.fingerprint, language), lambda: _units(documents, names))
    if isinstance(found, str):
        remedy = Message(
            "Each document must be a whole file of code, not a line: for source files, give ",
            NamedOption("unit", "file"),
            ".",
        )
        raise CannotMeasureError(found, remedy)
    return found


def _units(documents: Documents, names: list[str]) -> Units | str:
    from tree_sitter import Language, Parser

    parsers = {n: Parser(Language(import_module(f"tree_sitter_{n}").language())) for n in names}
    order = in_random_order(documents, len(documents))
    short = [index for index in order if len(documents.texts[index]) <= LONGEST_FILE]
    if not short:
        return f"There is no document of up to {LONGEST_FILE:,} characters to parse."
    sample = short[:MOST_DOCUMENTS]
    files = sum("\n" in documents.texts[index].strip() for index in sample)
    needed = FEWEST_FILES if 2 * files >= len(sample) else FEWEST_LINES
    parsed: dict[int, Counts] = {}
    languages: Counter[str] = Counter()
    size = failed = 0
    for tried, index in enumerate(sample, 1):
        text = documents.texts[index]
        for name, parser in parsers.items():
            if (leaves := _leaves(parser, text)) is not None:
                parsed[index] = leaves
                languages[name] += 1
                break
        else:
            failed += len(text)
        size += len(text)
        hopeless = tried >= _FEWEST_TRIED and len(parsed) < needed * tried / 4
        if size >= MOST_CHARACTERS or (hopeless and failed >= _MOST_FAILED_CHARACTERS):
            break
    spoken = " or ".join(LANGUAGES[name] for name in names)
    if len(parsed) < needed * tried:
        return f"Too few documents parse as {spoken}: {len(parsed):,} of the {tried:,} tried."
    notes = []
    if tried < len(short):
        notes.append(f"Syntax is measured on a sample of {tried:,} of {len(short):,} documents.")
    if left_out := tried - len(parsed):
        notes.append(f"Left out, for not parsing as {spoken}: {counted(left_out, 'document')}.")
    if long := len(order) - len(short):
        notes.append(
            f"Left out, for having over {LONGEST_FILE:,} characters: {counted(long, 'document')}."
        )
    indexes = sorted(parsed)
    texts, spans = [documents.texts[i] for i in indexes], [parsed[i] for i in indexes]
    units = units_of(texts, [index + 1 for index in indexes], spans)
    return replace(units, left_out=left_out, languages=dict(languages), notes=tuple(notes))


def _leaves(parser: Parser, text: str) -> Counts | None:
    """Each leaf's span in code points, or None if this is not a program."""
    source = text.encode()
    tree = parser.parse(source)
    if tree.root_node.has_error:
        return None
    cursor, spans, has_syntax = tree.walk(), [], False
    while True:
        while cursor.goto_first_child():
            pass
        node = cursor.node
        assert node is not None
        spans.append(node.byte_range)
        # A bare word, a number and a heading all parse. A program has a keyword or an operator.
        has_syntax = has_syntax or (not node.is_named and node.type not in (".", ",", "-"))
        while not cursor.goto_next_sibling():
            if not cursor.goto_parent():
                starts_character = np.frombuffer(source, np.uint8) & 0xC0 != 0x80
                characters = offsets_of(starts_character.astype(np.int64))
                return characters[np.array(spans)] if has_syntax else None
