"""Where each row of the new embeddings comes from, and writing the resized tensors.

A kept token keeps its row. A new one gets the mean of the rows that the old tokenizer
splits it into, as in Gee et al., "Fast Vocabulary Transfer for Language Model Compression" (2022).
"""

import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import ModelError, VocabularyError
from workbench.origin import Origin
from workbench.tokenizers.capabilities import HuggingFaceBacked, offering
from workbench.tokenizers.huggingface import HuggingFaceEncoder
from workbench.tokens import Encoder
from workbench.weights.embeddings import (
    FLOATS,
    METADATA,
    Shard,
    Tensor,
    read_shard,
    to_float32,
    to_stored,
)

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
    # Fitted rows, which take the place of a copy or a mean.
    fitted: Mapping[int, NDArray[np.float32]] = field(default_factory=dict)

    @cached_property
    def new_ids(self) -> dict[int, int]:
        """From old rows to new. A repeated spare row maps to its first copy."""
        return {old: new for new, old in reversed(list(enumerate(self.sources))) if old >= 0}


def check_rows(own: Encoder, rows: int, model: str) -> None:
    """A few rows may be spare, and a special token may have been added without one."""
    lacks_rows = not own.specials.ids.issuperset(range(rows, own.vocab_size))
    if lacks_rows or rows - own.vocab_size > max(_MOST_SPARE_ROWS, rows // 8):
        raise ModelError(
            f"The weights of {model!r} have {rows:,} rows, so they do not belong to the tokenizer "
            f"beside them, which has {own.vocab_size:,} tokens.",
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
    """From a new id to the old tokenizer's tokens.

    A token is split as it is spelled, since one that holds part of a character is no text, and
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
    """Split as WordPiece does inside a word. Empty if some part has no token."""
    pieces: list[int] = []
    lead, rest = prefix if token.startswith(prefix) else "", token.removeprefix(prefix)
    while rest:
        end = next((end for end in range(len(rest), 0, -1) if lead + rest[:end] in ids), 0)
        if not end:
            return []
        pieces.append(ids[lead + rest[:end]])
        lead, rest = prefix, rest[end:]
    return pieces


# Unrelated vocabularies share their characters and first few merges, but never so many in order.
_CONVINCING_RUN = 500
_FEWEST_RELEARNED = 3


def old_ids(own: Encoder, new: Encoder) -> list[int]:
    """For each new id, the id of that token in the model's own tokenizer, or -1."""
    before = own.token_strings
    ids = {token: i for i, token in enumerate(before) if token}
    return [
        i if before[i : i + 1] == [token] else ids.get(token, -1)
        for i, token in enumerate(new.token_strings)
    ]


def is_recorded_ancestor(own: Encoder, origin: Origin) -> bool:
    return own.fingerprint in (origin.parent, *origin.ancestors)


def check_descent(own: Encoder, new: Encoder, origin: Origin, model: str) -> None:
    """Refuse unless the history or the contents of `new` show that it is an edit of `own`.

    Rows are matched by spelling, so the wrong model would load, run and give nonsense.
    """
    if is_recorded_ancestor(own, origin):
        return
    sources = old_ids(own, new)
    if _has_the_parents_ids(own, sources, origin.id_map):
        # This is the parent in another format. With more tokens, it is another edit of it.
        if own.specials.ids.issuperset(range(len(origin.id_map), own.vocab_size)):
            return
    elif _keeps_the_order(own, new, sources):
        return
    if origin.parent:
        source = f" ({origin.source})" if origin.source else ""
        raise ModelError(
            f"The weights of {model!r} do not belong to the tokenizer that this one was edited "
            f"from{source}.",
            "Give that tokenizer's model, or edit this model's own tokenizer.",
        )
    raise ModelError(
        f"This tokenizer does not look like an edit of the tokenizer of {model!r}, so the weights "
        "do not belong to it.",
        "Edit that model's tokenizer, and give the .json file that you save: workbench edit MODEL "
        "--extend-by 1000 --corpus FILE -o edited.json.",
    )


def _has_the_parents_ids(own: Encoder, sources: Sequence[int], id_map: Sequence[int]) -> bool:
    kept = [(old, new) for old, new in enumerate(id_map) if 0 <= new < len(sources)]
    return 0 < len(id_map) <= own.vocab_size and all(sources[new] == old for old, new in kept)


def _keeps_the_order(own: Encoder, new: Encoder, sources: Sequence[int]) -> bool:
    """An edit leaves the tokens that it keeps in their order, and puts new ones after them."""
    if own.token_strings == new.token_strings:
        return True
    learned = [sources[i] for i in _learned_ids(new)]
    run, last = 0, -1
    for old in learned:
        if old <= last:
            break
        run, last = run + 1, old
    shared = [old for old in learned if old >= 0]
    # Dropped tokens that are learned again come in a new order. In the old one, with others in
    # between, they show that the model's tokenizer is the one that was shrunk.
    if len(shared) - run >= _FEWEST_RELEARNED and shared == sorted(shared):
        return False
    fewest = min(len(learned), len(_learned_ids(own)))
    return run >= max(1, len(shared) / 2, min(_CONVINCING_RUN, fewest / 2))


def _learned_ids(encoder: Encoder) -> list[int]:
    """Single characters, bytes and special tokens are much the same in any vocabulary."""
    specials = encoder.specials.ids
    return [
        i
        for i, token in enumerate(encoder.token_strings)
        if len(token.removeprefix("##")) > 1 and i not in specials and not token.startswith("<0x")
    ]


_BLOCK_BYTES = 16 * 2**20


@dataclass(frozen=True)
class NewShard:
    """A safetensors file with some tensors resized. It is written in blocks, to bound memory."""

    old: Shard
    # By name, the tensors that change. None leaves one out.
    plans: Mapping[str, RowPlan | None]

    @cached_property
    def shapes(self) -> dict[Tensor, tuple[int, ...]]:
        shapes = {}
        for tensor in self.old.tensors:
            if tensor.name not in self.plans:
                shapes[tensor] = tensor.shape
            elif plan := self.plans[tensor.name]:
                rows = len(plan.sources)
                shapes[tensor] = (1, rows) if _is_row(tensor) else (rows, *tensor.shape[1:])
        return shapes

    @property
    def size(self) -> int:
        return sum(map(self._size_of, self.shapes))

    def write(self, path: Path, advance: Callable[[int], None]) -> None:
        with path.open("xb") as file:
            file.write(self._header())
            for tensor in self.shapes:
                plan = self.plans.get(tensor.name)
                for block in _resized(tensor, plan) if plan else _copied(tensor):
                    advance(file.write(block))
        # The library refuses a file whose header and bytes disagree.
        read_shard(path)

    def _size_of(self, tensor: Tensor) -> int:
        return tensor.size * math.prod(self.shapes[tensor]) // max(tensor.parameters, 1)

    def _header(self) -> bytes:
        header: dict[str, Any] = {METADATA: self.old.metadata} if self.old.metadata else {}
        end = 0
        for tensor, shape in self.shapes.items():
            start, end = end, end + self._size_of(tensor)
            record = {"dtype": tensor.dtype, "shape": shape, "data_offsets": [start, end]}
            header[tensor.name] = record
        text = json.dumps(header, separators=(",", ":")).encode()
        # Readers map the tensors in place, which needs them aligned.
        text += b" " * (-len(text) % 8)
        return len(text).to_bytes(8, "little") + text


def _is_row(tensor: Tensor) -> bool:
    """BART keeps its bias as one row."""
    return len(tensor.shape) == 2 and tensor.shape[0] == 1


def _copied(tensor: Tensor) -> Iterator[bytes]:
    with tensor.path.open("rb") as file:
        file.seek(tensor.start)
        for done in range(0, tensor.size, _BLOCK_BYTES):
            wanted = min(_BLOCK_BYTES, tensor.size - done)
            if len(block := file.read(wanted)) < wanted:
                raise ModelError(f"{tensor.path.name!r} changed while it was read.", "Try again.")
            yield block


def _resized(tensor: Tensor, plan: RowPlan) -> Iterator[bytes]:
    """Kept rows are copied bit for bit."""
    averages = tensor.dtype in FLOATS
    old = np.asarray(tensor.stored()).reshape(tensor.shape[1 if _is_row(tensor) else 0], -1)
    step = max(_BLOCK_BYTES // old[0].nbytes, 1)

    def total(rows: NDArray[Any]) -> NDArray[np.float64]:
        values = rows if tensor.dtype == "F64" else to_float32(rows, tensor.dtype)
        return np.asarray(values.sum(axis=0, dtype=np.float64))

    overall = np.zeros(old.shape[1])
    if averages and not all(plan.pieces.values()):
        for start in range(0, plan.used, step):
            overall += total(old[start : min(start + step, plan.used)]) / plan.used
    for start in range(0, len(plan.sources), step):
        sources = np.array(plan.sources[start : start + step])
        block = old[sources]
        for row in np.flatnonzero(sources < 0).tolist():
            pieces = list(plan.pieces[start + row])
            if averages:
                mean = total(old[pieces]) / len(pieces) if pieces else overall
                block[row] = to_stored(mean, tensor.dtype)
            else:
                # Expert numbers have no mean, so a new token gets the experts of its last part.
                block[row] = old[pieces[-1] if pieces else 0]
        for row in plan.fitted.keys() & range(start, start + len(sources)):
            block[row - start] = to_stored(plan.fitted[row], tensor.dtype)
        yield block.tobytes()
