"""The Encoder protocol, which every tokenizer follows, and the records that it returns."""

from __future__ import annotations

import hashlib
import json
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from workbench.errors import SettingError, VocabularyError
from workbench.limits import MOST_ENTRIES
from workbench.origin import Origin

Kind = Literal["text", "escape", "byte", "special"]
KINDS: tuple[Kind, ...] = ("text", "escape", "byte", "special")
TEXT, ESCAPE, BYTE, SPECIAL = range(len(KINDS))
Side = Literal["left", "right"]
Around = Literal["end", "begin", "both", "none"]


@dataclass(frozen=True, slots=True)
class Piece:
    """One token of a split, with its span in code points.

    Tokens that share a character each carry that character's span, a token that only ends a word
    has an empty span, and an implied space belongs to no token. `kind` is the token's role in this
    place: the token `1` is text in a number, and an escape within `\\10;`.
    """

    id: int
    token: str
    start: int
    end: int
    kind: Kind = "text"


@dataclass(frozen=True, slots=True)
class Entry:
    """What an id stands for, without its tokenizer's spelling: `the_` and `Ġthe` are both `the`."""

    text: str
    kind: Kind


@dataclass(frozen=True, eq=False)
class Ragged:
    """Rows of unequal length: row `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.ids[self.row_slice(row)]

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return (self[row] for row in range(len(self)))

    def row_slice(self, row: int) -> slice:
        row = range(len(self))[row]
        return slice(int(self.offsets[row]), int(self.offsets[row + 1]))

    def tolist(self) -> list[list[int]]:
        return [row.tolist() for row in self]

    @staticmethod
    def from_rows(rows: Sequence[Sequence[int]]) -> Ragged:
        ids = np.fromiter(chain.from_iterable(rows), np.int32)
        return Ragged(ids, offsets_of([len(row) for row in rows]))

    @staticmethod
    def join(parts: Sequence[Ragged]) -> Ragged:
        if not parts:
            return Ragged.from_rows([])
        lengths = np.concatenate([part.lengths for part in parts])
        return Ragged(np.concatenate([part.ids for part in parts]), offsets_of(lengths))


@dataclass(frozen=True, eq=False)
class Splits(Ragged):
    """The tokens of many texts as arrays. Spans are within each row; `kinds` index `KINDS`."""

    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    kinds: NDArray[np.uint8]

    def pieces(self, row: int, token_strings: Sequence[str]) -> list[Piece]:
        cut = self.row_slice(row)
        columns = (array[cut].tolist() for array in (self.ids, self.starts, self.ends, self.kinds))
        return [
            Piece(token_id, token_strings[token_id], start, end, KINDS[kind])
            for token_id, start, end, kind in zip(*columns, strict=True)
        ]

    @staticmethod
    def from_pieces(rows: Sequence[Sequence[Piece]]) -> Splits:
        pieces = [piece for row in rows for piece in row]
        return Splits(
            np.array([piece.id for piece in pieces], np.int32),
            offsets_of([len(row) for row in rows]),
            np.array([piece.start for piece in pieces], np.int32),
            np.array([piece.end for piece in pieces], np.int32),
            np.array([KINDS.index(piece.kind) for piece in pieces], np.uint8),
        )

    @staticmethod
    def join_splits(parts: Sequence[Splits]) -> Splits:
        if not parts:
            return Splits.from_pieces([])
        rows = Ragged.join(parts)
        return Splits(
            rows.ids,
            rows.offsets,
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.ends for part in parts]),
            np.concatenate([part.kinds for part in parts]),
        )


@dataclass(frozen=True)
class Template:
    """The special ids that a model expects before, between and after its texts.

    `type_ids` has one value for each special id and each text, in order, or is empty for all 0.
    """

    before: tuple[int, ...] = ()
    between: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    type_ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Specials:
    """A tokenizer's special ids (None where it has none), templates, length limit and sides."""

    pad: int | None = None
    end: int | None = None
    unknown: int | None = None
    ids: frozenset[int] = frozenset()
    single: Template = Template()
    pair: Template = Template()
    max_length: int | None = None
    padding_side: Side = "right"
    # The end of a long text that is cut off.
    truncation_side: Side = "right"


@dataclass(frozen=True)
class Roles:
    """What a trained vocabulary's special tokens are for, and the template that uses them."""

    pad: str | None
    begin: str | None
    end: str | None
    add_around: Around
    chat_template: str | None = None

    @property
    def named_tokens(self) -> dict[str, str]:
        """Under the names that transformers and chat templates use."""
        named = {"pad_token": self.pad, "bos_token": self.begin, "eos_token": self.end}
        return {name: token for name, token in named.items() if token is not None}

    @property
    def chat_templates(self) -> dict[str, str]:
        return {"default": self.chat_template} if self.chat_template else {}

    def specials(self, ids: Mapping[str, int], unknown: int | None = None) -> Specials:
        """Given the id of every special token."""
        if missing := [token for token in self.named_tokens.values() if token not in ids]:
            raise VocabularyError(
                f"{missing[0][:40]!r} has a role, but is not a special token of this vocabulary.",
                "Train it again.",
            )
        pad, begin, end = (None if t is None else ids[t] for t in (self.pad, self.begin, self.end))
        before = (begin,) if begin is not None and self.add_around in ("begin", "both") else ()
        after = (end,) if end is not None and self.add_around in ("end", "both") else ()
        single, pair = Template(before, (), after), Template(before, after or before, after)
        return Specials(pad, end, unknown, frozenset(ids.values()), single, pair)


@runtime_checkable
class Encoder(Protocol):
    """A tokenizer. It never changes, and threads may share it."""

    @property
    def vocab_size(self) -> int: ...

    @property
    def token_strings(self) -> list[str]:
        """Every token as its tokenizer spells it; the index is the id."""

    @property
    def specials(self) -> Specials: ...

    @property
    def fingerprint(self) -> str:
        """A digest of everything that decides the ids."""

    @property
    def origin(self) -> Origin: ...

    @property
    def recognises_specials(self) -> bool:
        """Whether a special token's string, typed in a text, becomes its id."""

    def recognising_specials(self, recognise: bool = True) -> Encoder: ...

    @property
    def lossless(self) -> bool:
        """Whether every text is meant to decode back to itself."""

    def prepare(self, text: str) -> str:
        """The text after its text steps. Spans refer to this."""

    def encode(self, text: str) -> list[int]:
        """The text's ids, with no special tokens added."""

    def decode(self, ids: Iterable[int], *, skip_specials: bool = False) -> str: ...

    def encode_batch(self, texts: Iterable[str]) -> Ragged: ...

    def split(self, text: str) -> list[Piece]: ...

    def split_batch(self, texts: Iterable[str]) -> Splits: ...

    def entry(self, id: int) -> Entry: ...


def offsets_of(lengths: Sequence[int] | NDArray[np.integer]) -> NDArray[np.int64]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(np.asarray(lengths, np.int64), out=offsets[1:])
    return offsets


def checked_ids(ids: Iterable[int], vocab_size: int) -> list[int]:
    """The ids as plain ints, refusing any that the vocabulary does not have."""
    try:
        plain = list(map(operator.index, ids))
    except TypeError as error:
        raise SettingError(
            f"These are not ids: {error}.", "Give a flat list of whole numbers."
        ) from error
    if plain and not 0 <= min(plain) <= max(plain) < vocab_size:
        strays = [str(i) for i in dict.fromkeys(plain) if not 0 <= i < vocab_size]
        named = ", ".join(strays[:5]) + (f" and {len(strays) - 5} more" if strays[5:] else "")
        raise SettingError(
            f"{'Ids' if strays[1:] else 'Id'} {named} {'are' if strays[1:] else 'is'} out of "
            f"range: this vocabulary has ids 0 to {vocab_size - 1}.",
            "Decode with the vocabulary that made them.",
        )
    return plain


def check_vocabulary_size(size: int, name: str) -> None:
    if not 0 < size <= MOST_ENTRIES:
        raise VocabularyError(
            f"{name!r} would have {max(size, 0):,} ids, and a vocabulary may have from 1 to "
            f"{MOST_ENTRIES:,}.",
            "Check the ids in it.",
        )


def parse_ids(text: str) -> list[int]:
    """Read ids as people paste them: between spaces or commas, with or without brackets."""
    fields = text.translate(str.maketrans(",[]()", "     ")).split()
    for item in fields:
        if not (item.isascii() and item.removeprefix("-").isdigit() and len(item) < 20):
            raise SettingError(
                f"{item[:40]!r} is not an id.",
                "Give whole numbers between spaces or commas.",
            )
    return [int(item) for item in fields]


def any_of(tokens: Iterable[str]) -> re.Pattern[str]:
    """It matches the longest of the tokens, and nothing if there are none."""
    longest_first = sorted(filter(None, tokens), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")


def fingerprint_of(*content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=asdict).encode()).hexdigest()
