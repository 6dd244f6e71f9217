"""Vocabularies of whole words or single characters, in DELTA's `token<TAB>id` format."""

import csv
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from workbench.errors import (
    Message,
    MissingOptionError,
    SettingError,
    VocabularyError,
    notify,
    whole_number,
)
from workbench.files import PathLike, read_file
from workbench.options import named
from workbench.origin import Origin
from workbench.text import chat_template
from workbench.text import chat_template as conversation
from workbench.text.blocks import Block, checked_text
from workbench.text.reading.entry_lines import entry_lines
from workbench.text.steps import ASCII_WHITE_SPACE, one_or_many
from workbench.tokenizers.base import Adapter, added_in
from workbench.tokenizers.load_options import TokenizerOptions
from workbench.tokens import Entry, Ragged, Roles, Specials, Splits, any_of, check_vocabulary_size

if TYPE_CHECKING:
    import tokenizers


Unit = Literal["word", "char"]
RESERVED = ("<pad>", "<s>", "</s>", "<unk>", "<sos>", "<eos>")
_UNITS = {"word": re.compile("[^ ]+"), "char": re.compile("[^ ]")}


@dataclass(frozen=True)
class WordModel:
    # By id. An id that the file skips has "".
    entries: list[str]
    unit: Unit
    reserved: list[str]
    recognise_specials: bool = True
    type: Literal["words"] = "words"
    # With these, a typed special token is found inside a word too.
    roles: Roles | None = field(default=None, metadata=added_in(2))


class WordEncoder(Adapter[WordModel]):
    @cached_property
    def specials(self) -> Specials:
        reserved = set(self.model.reserved)
        ids = {token: i for i, token in enumerate(self._strings) if token in reserved}
        if self.model.roles:
            return self.model.roles.specials(ids, ids.get("<unk>"))
        return Specials(
            ids.get("<pad>"), ids.get("</s>"), ids.get("<unk>"), frozenset(ids.values())
        )

    @property
    def backend_finds_specials(self) -> bool:
        """Without roles, a special token counts only as a whole word, as any other token does."""
        return self.recognises_specials and self.model.roles is not None

    @property
    def chat_templates(self) -> dict[str, str]:
        return self.model.roles.chat_templates if self.model.roles else {}

    def as_chat(self, text: str) -> str:
        return chat_template.as_chat(self.chat_templates.get("default"), text, self._named_tokens)

    def render_chat(self, messages: conversation.Messages, **options: Any) -> str:
        return conversation.render_chat(self.chat_templates, self._named_tokens, messages, options)

    @property
    def _named_tokens(self) -> dict[str, str]:
        return (self.model.roles.named_tokens if self.model.roles else {}) | {"unk_token": "<unk>"}

    def hugging_face_backend(self) -> "tokenizers.Tokenizer":
        return _word_backend(self)

    def declared_config(self) -> dict[str, Any]:
        roles = self.model.roles
        template = {"chat_template": roles.chat_template} if roles and roles.chat_template else {}
        return {**roles.named_tokens, **template} if roles else {}

    @property
    def _strings(self) -> list[str]:
        return self.model.entries

    @cached_property
    def _ids(self) -> dict[str, int]:
        hidden = () if self.recognises_specials else self.specials.ids
        return {token: i for i, token in enumerate(self._strings) if i not in hidden}

    @cached_property
    def _special_pattern(self) -> re.Pattern[str]:
        return any_of(self.model.reserved)

    def cut(self, text: str) -> list[re.Match[str]]:
        units, at = [], 0
        for special in self._special_pattern.finditer(text) if self.backend_finds_specials else ():
            units += [*_units(text, self.model.unit, at, special.start()), special]
            at = special.end()
        return units + _units(text, self.model.unit, at)

    def _split_block(self, block: Block) -> Splits:
        found = list(map(self.cut, block.texts))
        unknown = -1 if self.specials.unknown is None else self.specials.unknown
        rows = Ragged.from_rows(
            [[self._ids.get(unit[0], unknown) for unit in row] for row in found]
        )
        units = [unit for row in found for unit in row]
        if (rows.ids < 0).any():
            raise VocabularyError(
                f"This vocabulary has neither {units[rows.ids.argmin()][0][:40]!r} nor an <unk> "
                "to stand for it.",
                "Add one of them to its file.",
            )
        spans = np.array([unit.span() for unit in units], np.int32).reshape(-1, 2)
        return self._with_spans(rows, *spans.T)

    def _decode(self, ids: list[int]) -> str:
        return (" " if self.model.unit == "word" else "").join(self._strings[i] for i in ids)

    def _entry(self, id: int) -> Entry:
        return Entry(self._strings[id], "text")


def from_word_file(lines: Sequence[str], name: str, unit: str | None) -> WordEncoder:
    ids = read_ids(lines, name)
    if not any(ids):
        raise VocabularyError(f"{name!r} has no tokens.", "Put a token and its id on each line.")
    if look_like_counts(list(ids.values())) and not has_id_heading(lines):
        token, number = max(ids.items(), key=lambda pair: pair[1])
        doubt = (
            f"The numbers in {name!r} look like counts and not ids: it has {len(ids):,} tokens, "
            f"and {token[:40]!r} has {number}. If they are counts, number the tokens from 0."
        )
        if unit is None:
            word, char = (named(TokenizerOptions, "unit", u) for u in ("word", "char"))
            remedy = Message("If they are ids, give ", word, " or ", char, ".")
            raise MissingOptionError(doubt, remedy, option="unit")
        notify(f"{doubt} They are read as ids.", "ids-like-counts")
    check_vocabulary_size(max(ids.values(), default=-1) + 1, name)
    entries = [""] * (max(ids.values()) + 1)
    for token, token_id in ids.items():
        if token_id < 0 or entries[token_id]:
            fault = "is negative" if token_id < 0 else f"is also that of {entries[token_id][:40]!r}"
            raise VocabularyError(
                f"In {name!r}, the id {token_id} of {token[:40]!r} {fault}.",
                "Give each token its "
                "own id from 0 up, or in Python use tokenize_sentence, which accepts this file.",
            )
        entries[token_id] = token
    reserved = [token for token in RESERVED if token in ids]
    if unit is None:
        single = all(len(token) == 1 for token in ids if not re.fullmatch(r"<.+>", token))
        unit = "char" if single else "word"
        if single:
            notify(
                Message(
                    f"{name!r} lists single characters, so text is split into characters. ",
                    "To split it into words, give ",
                    named(TokenizerOptions, "unit", "word"),
                    ".",
                ),
                "unit-guessed",
            )
    if unit not in _UNITS:
        raise SettingError(f"The unit is {unit!r}.", "Give word or char.")
    model = WordModel(entries, "char" if unit == "char" else "word", reserved)
    return WordEncoder(model, Origin(source=name))


def tokenize_sentence(
    texts: str | Sequence[str], max_seq_len: int, vocab_path: PathLike
) -> NDArray[np.int32]:
    """DELTA's look-up of sentences: a row for a string and a matrix for a list, padded with 0."""
    ids = _read(vocab_path)
    for token in ("<unk>", "</s>"):
        if token not in ids or token.upper() in ids:
            raise VocabularyError(
                f"{Path(vocab_path).name!r} must hold {token} and not {token.upper()}.",
                "Correct it.",
            )
    return _padded(texts, max_seq_len, ids, 0)


def tokenize_label(
    label: str | Sequence[str], maxlen: int, label_vocab_file_path: PathLike, pad_id: int
) -> NDArray[np.int32]:
    """The same for labels. One that is unknown gets the id of `<unk>`, or -1 if there is none."""
    if whole_number(pad_id, "The pad id", minimum=INT32.start) not in INT32:
        raise SettingError(f"The pad id is {pad_id}.", "Give a 32-bit integer.")
    return _padded(label, maxlen, _read(label_vocab_file_path), pad_id)


def _units(text: str, unit: Unit, start: int = 0, end: int = sys.maxsize) -> list[re.Match[str]]:
    every = _UNITS[unit].finditer(text, start, end)
    return [found for found in every if found[0].strip(ASCII_WHITE_SPACE)]


def _read(path: PathLike) -> dict[str, int]:
    return read_ids(entry_lines(read_file(path), Path(path).name), Path(path).name)


def _padded(
    texts: str | Sequence[str], length: int, ids: dict[str, int], pad: int
) -> NDArray[np.int32]:
    rows = one_or_many(texts)
    matrix = np.full((len(rows), whole_number(length, "The length", minimum=1)), pad, np.int32)
    unknown = ids.get("<unk>", -1)
    for row, text in zip(matrix, rows, strict=True):
        words = _units(checked_text(text), "word")[:length]
        row[: len(words)] = [ids.get(word[0], unknown) for word in words]
    return matrix[0] if isinstance(texts, str) else matrix


def _word_backend(vocabulary: WordEncoder) -> "tokenizers.Tokenizer":
    """The vocabulary, built from the stock parts of the tokenizers library."""
    import tokenizers
    from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers

    from workbench.tokenizers.backend_parts import post_processor
    from workbench.tokenizers.patterns import literal

    # No word holds a space, so these placeholders keep the ids and are never matched.
    names = [entry or f"<unused {i}>" for i, entry in enumerate(vocabulary.token_strings)]
    ids = {name: token_id for token_id, name in enumerate(names)}
    backend = tokenizers.Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    specials = [names[i] for i in sorted(vocabulary.specials.ids)]
    backend.add_special_tokens(specials)
    unit = f"[^{literal(ASCII_WHITE_SPACE)}]"
    if vocabulary.model.unit == "word":
        unit = f"[^ ]*?{unit}[^ ]*"
        if specials and not vocabulary.recognises_specials:
            typed = f"(?<![^ ])(?:{'|'.join(map(literal, specials))})(?![^ ])"
            backend.normalizer = normalizers.Replace(Regex(typed), "<unk>")
    else:
        backend.decoder = decoders.Fuse()
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(unit), "removed", invert=True)
    backend.post_processor = post_processor(vocabulary.specials, backend)
    return backend


INT32 = range(-(2**31), 2**31)
_SEPARATORS = "\t,;"
_ID = re.compile(r' *("?)([-+]?[0-9]{1,10})\1 *')
_ID_HEADING = re.compile(r"((token|word|vocab)[ _]?)?(id|index|idx)")
_TOKEN_HEADING = re.compile(r"token|word|char|character|entry|label|piece")
_COUNT_HEADING = re.compile(r"count|freq|occurrence", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"]|"")*"')
_LINES_JUDGED = 200
_TITLE_LINES = 6


def is_word_table(lines: Sequence[str]) -> bool:
    """Whether most lines have an id. The reader then reports the ones that do not."""
    some = [line for line in lines[:_LINES_JUDGED] if line.strip(" \r" + _SEPARATORS)]
    return 2 * max(_rows_with_ids(some, each) for each in _SEPARATORS) > len(some)


def read_ids(lines: Sequence[str], name: str) -> dict[str, int]:
    """Every row states its id, so nothing that is skipped here can shift one."""
    separator = max(_SEPARATORS, key=lambda each: _rows_with_ids(lines[:_LINES_JUDGED], each))
    rows = [_cells(line, separator) for line in lines]
    start, token_at, id_at = _layout(rows)
    if rows and [cell.lower() for cell in rows[0]] == ["id", "entry", "text", "kind", "count"]:
        raise VocabularyError(
            f"{name!r} is a report of a vocabulary's tokens, not the vocabulary itself.",
            "Give the vocabulary's own file.",
        )
    if not start and rows[0:] and rows[0][1:] and _COUNT_HEADING.search(rows[0][1]):
        raise VocabularyError(
            f"Line 1 of {name!r} has the heading {rows[0][1][:40]!r}, so these are counts and not "
            "ids.",
            "Give a file of tokens and ids, or train on the text that was counted.",
        )
    pairs = []
    for number, cells in enumerate(rows[start:], start + 1):
        found = len(cells) > max(token_at, id_at) and _ID.fullmatch(cells[id_at])
        if found and int(found[2]) in INT32:
            pairs.append((cells[token_at], int(found[2])))
        elif "".join(cells).strip(ASCII_WHITE_SPACE):
            raise VocabularyError(
                f"Line {number} of {name!r} is {lines[number - 1][:40]!r}.",
                "Each line needs a token, a tab and an id that is a 32-bit integer.",
            )
    if separator == "\t" and _quoted_by_a_spreadsheet([token for token, _ in pairs]):
        notify(
            f"{name!r} has a spreadsheet's quotes around its tokens. They are removed.",
            "quotes-removed",
        )
        return {(t[1:-1].replace('""', '"') if '"' in t else t): i for t, i in pairs}
    return dict(pairs)


def has_id_heading(lines: Sequence[str]) -> bool:
    titles = [[_cells(line, each) for line in lines[:_TITLE_LINES]] for each in _SEPARATORS]
    return any(_headed_layout(rows) for rows in titles)


def look_like_counts(numbers: Sequence[int]) -> bool:
    """Ids start near 0 and leave few gaps. Counts fall down the list, repeat, or lie far apart."""
    if not numbers or min(numbers) < 0:
        return False
    low, high = min(numbers), max(numbers)
    falling = low < high and all(a >= b for a, b in pairwise(numbers))
    if low == 0:
        return falling and high >= 2 * len(numbers)
    if all(a + 1 == b for a, b in pairwise(numbers)):
        return len(numbers) == 1 and low > 1
    return falling or len(set(numbers)) < len(numbers) or high > 2 * len(numbers)


def _cells(line: str, separator: str) -> list[str]:
    line = line.removesuffix("\r")
    if separator == "\t":
        return line.split("\t")
    try:
        return next(csv.reader([line], delimiter=separator, strict=True))
    except csv.Error:
        return [line]


def _rows_with_ids(lines: Sequence[str], separator: str) -> int:
    rows = [_cells(line, separator) for line in lines]
    start, _, id_at = _layout(rows)
    return start + sum(len(row) > id_at and bool(_ID.fullmatch(row[id_at])) for row in rows)


def _layout(rows: Sequence[Sequence[str]]) -> tuple[int, int, int]:
    """The first row of data, the column of tokens and the column of ids."""
    return _headed_layout(rows) or (int(bool(rows) and rows[0][:1] == ["sep="]), 0, 1)


def _headed_layout(rows: Sequence[Sequence[str]]) -> tuple[int, int, int] | None:
    for number, row in enumerate(rows[:_TITLE_LINES]):
        if any(map(_ID.fullmatch, row)):
            break
        headings = [cell.strip(' "').lower() for cell in row]
        tokens = [at for at, text in enumerate(headings) if _TOKEN_HEADING.fullmatch(text)]
        ids = [at for at, text in enumerate(headings) if _ID_HEADING.fullmatch(text)]
        if len(tokens) == len(ids) == 1:
            return number + 1, tokens[0], ids[0]
    return None


def _quoted_by_a_spreadsheet(tokens: Sequence[str]) -> bool:
    """In DELTA's own files a quote is part of its token, so one stray quote settles it."""
    quoted = [token for token in tokens if '"' in token]
    if not quoted or not all(map(_QUOTED.fullmatch, quoted)):
        return False
    return len(quoted) == len(tokens) or any(t == '","' or '""' in t[1:-1] for t in quoted)
