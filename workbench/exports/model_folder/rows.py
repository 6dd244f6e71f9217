"""Where each row of the new embeddings comes from.

A kept entry keeps its row. A new one gets the mean of the rows of the pieces that the old tokenizer
gave it, as in Gee et al., "Fast Vocabulary Transfer for Language Model Compression" (2022).
"""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from workbench.adapters.huggingface import HuggingFaceEncoder
from workbench.catalog.capabilities import HuggingFaceBacked, offering
from workbench.errors import ModelError, VocabularyError
from workbench.exports.model_folder.descent import old_ids
from workbench.tokens import Encoder

_BYTE = re.compile("<0x([0-9A-F]{2})>")
# Models round their rows up to a multiple of a power of two, for speed.
_LARGEST_MULTIPLE = 128
_MOST_SPARE_ROWS = 1024


@dataclass(frozen=True)
class RowPlan:
    # For each new row the old one that it copies, or -1 for a mean.
    sources: Sequence[int]
    # The old rows of each mean. Where there are none, it is the mean of the first `used`.
    pieces: Mapping[int, Sequence[int]] = field(default_factory=dict)
    used: int = 0

    @cached_property
    def new_ids(self) -> dict[int, int]:
        """From old rows to new. A spare row that is repeated goes by its first place."""
        return {old: new for new, old in reversed(list(enumerate(self.sources))) if old >= 0}


def check_rows(own: Encoder, rows: int, model: str) -> None:
    """A few rows may be spare, and a special token may have been added without one."""
    lacks_rows = not own.specials.ids.issuperset(range(rows, own.vocab_size))
    if lacks_rows or rows - own.vocab_size > max(_MOST_SPARE_ROWS, rows // 8):
        raise ModelError(
            f"The weights of {model!r} have {rows:,} rows, so they do not belong to the tokenizer "
            f"beside them, which has {own.vocab_size:,} entries.",
            "Put the tokenizer that the model was trained with in its folder.",
        )


def plan_rows(own: Encoder, new: HuggingFaceEncoder, rows: int, named: Collection[int]) -> RowPlan:
    """`named` are the ids that the model's configs use, some of which may be spare rows."""
    sources = [old if old < rows else -1 for old in old_ids(own, new)]
    pieces_of = _splitter(own, new)
    pieces = {
        i: [piece for piece in pieces_of(i) if piece < rows]
        for i, old in enumerate(sources)
        if old < 0
    }
    if spare := range(own.vocab_size, rows):
        size, multiple = len(sources), math.gcd(rows, _LARGEST_MULTIPLE)
        needed = sorted(set(named).intersection(spare))
        total = -(-(size + len(needed)) // multiple) * multiple
        if size >= own.vocab_size and size + len(needed) <= rows:
            total = rows
        # Training has taught the model not to predict a spare row, which a row of zeros would undo.
        tail = {i: i for i in range(size, total) if i in needed}
        moving = [old for old in needed if old not in tail]
        free = [i for i in range(size, total) if i not in tail]
        fillers = [old for old in spare if old not in needed] or needed
        tail |= {i: i if i in spare else fillers[i % len(fillers)] for i in free}
        tail |= dict(zip(free, moving, strict=False))
        sources += [tail[i] for i in range(size, total)]
    return RowPlan(sources, pieces, min(own.vocab_size, rows))


def _splitter(own: Encoder, new: HuggingFaceEncoder) -> Callable[[int], list[int]]:
    """From a new id to the old tokenizer's pieces.

    An entry is split as it is spelled, since one that holds part of a character is no text, and
    encoding the end of a word would make it the start of one.
    """
    tokens, added = new.token_strings, new.hugging_face_backend().get_added_tokens_decoder()
    backed = offering(own, HuggingFaceBacked)
    model = backed.hugging_face_backend().model if backed else None
    prefix = getattr(model, "continuing_subword_prefix", None) or ""
    suffix = getattr(model, "end_of_word_suffix", None) or ""
    ids = {token: i for i, token in enumerate(own.token_strings)}
    unknown = [] if own.specials.unknown is None else [own.specials.unknown]

    def pieces_of(token_id: int) -> list[int]:
        token = tokens[token_id]
        if byte := _BYTE.fullmatch(token):
            return _encoded(own, bytes.fromhex(byte[1]).decode(errors="ignore"))
        if token_id in added:
            return _encoded(own, token)
        if model and token.endswith(suffix) and not (prefix and token.startswith(prefix)):
            # The library raises a bare Exception for an unknown character with no token for it.
            with suppress(Exception):
                return [piece.id for piece in model.tokenize(token.removesuffix(suffix))]
        return _longest_matches(token, ids, prefix) or unknown

    return pieces_of


def _encoded(encoder: Encoder, text: str) -> list[int]:
    try:
        return encoder.encode(text)
    except VocabularyError:
        return []


def _longest_matches(token: str, ids: Mapping[str, int], prefix: str) -> list[int]:
    """As WordPiece goes on within a word. Nothing if some part has no entry."""
    pieces: list[int] = []
    lead, rest = prefix if token.startswith(prefix) else "", token.removeprefix(prefix)
    while rest:
        end = next((end for end in range(len(rest), 0, -1) if lead + rest[:end] in ids), 0)
        if not end:
            return []
        pieces.append(ids[lead + rest[:end]])
        lead, rest = prefix, rest[end:]
    return pieces
