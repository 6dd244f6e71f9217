"""Documents or conversations in batches, and their ids."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, tee
from typing import Any

import numpy as np

from workbench.batches.conversations.encoding import ChatEncoder, as_conversations
from workbench.batches.conversations.messages import Conversation
from workbench.batches.conversations.reading import Conversations
from workbench.batches.shards.rows import Sequences
from workbench.errors import CorpusError
from workbench.text.blocks import Block, blocks_of, pack
from workbench.text.corpus import Corpus
from workbench.text.portions import Portion, divided, grouped, portions_of
from workbench.text.reading.lines import all_lines
from workbench.text.sources import Input
from workbench.tokens import Encoder


@dataclass(frozen=True)
class Batch:
    # A conversation's text here is its JSON, which stands for it in digests and in holding out.
    block: Block
    conversations: Sequence[Conversation] = ()

    def between(self, start: int, end: int) -> "Batch":
        return Batch(pack(self.block.texts[start:end]), self.conversations[start:end])


@dataclass(frozen=True)
class PackInput:
    items: Iterable[Any]
    is_chat: bool
    # None unless it comes from files.
    portions: list[Portion] | None = None


def opened(given: Any, portion_bytes: int) -> PackInput:
    """Whether it holds documents or conversations is told from its first item."""
    if isinstance(given, Conversations):
        parts = (
            divided(
                _ChatFile(Conversations([file], given.columns), file, format == "jsonl"),
                file,
                portion_bytes,
                by_line=format == "jsonl",
            )
            for file, format in given.files
        )
        return PackInput(given, True, grouped(chain.from_iterable(parts), portion_bytes))
    if isinstance(given, Corpus):
        # Asking for its documents refuses word counts.
        return PackInput(iter(given), False, portions_of(given, portion_bytes))
    if hasattr(given, "columns") and hasattr(given, "to_dict"):
        return PackInput(as_conversations(given), True)
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise CorpusError(
            f"Expected several texts or conversations, but got one {type(given).__name__}.",
            "Give a list such as [text], or read_corpus(path) for a file.",
        )
    rest = iter(given)
    first = list(islice(rest, 1))
    if first and isinstance(first[0], Conversation | Mapping | list | tuple | np.ndarray):
        return PackInput(as_conversations(chain(first, rest)), True)
    return PackInput(chain(first, rest), False)


@dataclass(frozen=True)
class _ChatFile:
    conversations: Conversations
    source: Input
    by_line: bool

    def __iter__(self) -> Iterator[Conversation]:
        # A range of bytes may hold no whole line, which is no fault.
        empty = self.by_line and not any(map(str.strip, all_lines(self.source)))
        return iter(() if empty else self.conversations)


def batches_of(items: Iterable[Any], is_chat: bool) -> Iterator[Batch]:
    if not is_chat:
        yield from map(Batch, blocks_of(items))
        return
    ahead, behind = tee(items)
    written = (json.dumps([c.messages, c.tools], ensure_ascii=False, default=str) for c in ahead)
    for block in blocks_of(written):
        yield Batch(block, list(islice(behind, len(block.texts))))


def document_ids(encoder: Encoder, end_id: int, batch: Batch) -> tuple[Batch, Sequences]:
    rows = encoder.encode_batch(batch.block.texts)
    return batch, Sequences(np.insert(rows.ids, rows.offsets[1:], end_id), rows.lengths + 1)


def conversation_ids(chat: ChatEncoder, batch: Batch) -> tuple[Batch, Sequences]:
    """The template ends each turn, so nothing is added."""
    parts = chat.parts(batch.conversations)
    return batch, Sequences.joined([Sequences(p.ids.ids, p.ids.lengths, p.labels) for p in parts])
