"""Conversations as ids, with labels on the tokens that a model learns from."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.batches.chat_layout import ChatLayout
from workbench.batches.chat_marks import Span
from workbench.batches.conversations import Conversation, TextArguments, conversation_of
from workbench.batches.loss import Loss, LossCounter
from workbench.batches.requests import DataRequest
from workbench.batches.rows import IGNORED
from workbench.errors import CorpusError, Message
from workbench.options import named
from workbench.text.chat_template import REASONING, ChatText
from workbench.tokenizers.layers import innermost
from workbench.tokens import SPECIAL, Encoder, Piece, Ragged, Splits, any_of

# One chunk is enough text for a large tokenizer to load its kernels.
_CHUNK_CHARACTERS = 1 << 22
_PRIVATE_USE = 0xF0000
# A value of 0 is how fine-tuning files mark a reply that is only context.
_WEIGHTS = ("weight", "loss_mask")
_OWN_FIELDS = frozenset(("role", "content", "tool_calls", "tool_call_id", *_WEIGHTS, *REASONING))


@dataclass(frozen=True, eq=False)
class EncodedConversations:
    ids: Ragged
    # Parallel to `ids.ids`.
    learned: NDArray[np.bool_]
    # Each row's `place`.
    places: list[str]
    loss: Loss
    # For each row, the index of its conversation. One can take several rows.
    sources: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    # The rows whose messages spell a control token, which stays text.
    spelling_specials: Sequence[int] = ()
    # Rows, each with something that the template leaves out of it, such as "tool calls".
    left_out: Sequence[tuple[int, str]] = ()

    @property
    def conversations(self) -> int:
        return int(self.sources.max(initial=-1)) + 1

    @property
    def labels(self) -> NDArray[np.int32]:
        return np.where(self.learned, self.ids.ids, IGNORED).astype(np.int32)


@dataclass(frozen=True)
class MarkedConversation:
    """For drawing. The tokens' spans are in `text`, and `learned` has a flag for each token."""

    text: str
    pieces: list[Piece]
    learned: list[bool]


class _Row(NamedTuple):
    text: str
    spans: list[Span]
    place: str
    # For `str.translate`: the characters that stand in for the start of a typed control token.
    stand_ins: dict[int, str]
    left_out: list[str]


class ChatEncoder:
    def __init__(
        self, encoder: Encoder, learn_from: str = "assistant", now: date | None = None
    ) -> None:
        self._layout, self._learn_from = ChatLayout(encoder, now), learn_from
        self._encoder, self._losses = encoder.recognising_specials(), LossCounter(encoder)
        self.prints_date = "strftime_now" in self._layout.words

    def chunks(self, conversations: Iterable[Conversation]) -> Iterator[EncodedConversations]:
        held: list[list[_Row]] = []
        characters = 0
        for conversation in conversations:
            held.append(self._rows(conversation))
            characters += sum(len(row.text) for row in held[-1])
            if characters > _CHUNK_CHARACTERS:
                yield self._encoded(held)
                held, characters = [], 0
        if held:
            yield self._encoded(held)

    def marked(self, conversation: Conversation) -> MarkedConversation:
        """Its last row, which is the whole conversation unless nothing is learned from that."""
        row = self._rows(conversation)[-1]
        splits, learned = self._split([row])
        pieces = splits.pieces(0, self._encoder.token_strings)
        text = self._encoder.prepare(row.text).translate(row.stand_ins)
        return MarkedConversation(text, pieces, learned.tolist())

    def _rows(self, given: Conversation) -> list[_Row]:
        """One row, and more for the replies that are whole only when they come last."""
        layout = self._layout
        defused, stand_ins = self._defused(given)
        chat, text = layout.written(defused)
        if not text.strip():
            raise CorpusError(
                f"{chat.place}: the chat template writes nothing.", "Correct the template."
            )
        if any(json.dumps(chr(code))[1:-1] in text for code in stand_ins):
            raise CorpusError(
                f"{chat.place} spells a control token in text that the chat template escapes.",
                "Remove it, or have the template write JSON with ensure_ascii=false.",
            )
        left_out = list(self._unused(chat, text))
        if self._learn_from == "all":
            left_out += [what for whats in layout.lost(chat, text).values() for what in whats]
            return [_Row(text, [], chat.place, stand_ins, list(dict.fromkeys(left_out)))]
        whole = _Row(layout.closed(chat, text), [], chat.place, stand_ins, [])
        *earlier, last = self._with_replies(chat, whole, left_out)
        return [*earlier, last._replace(left_out=list(dict.fromkeys(left_out)))]

    def _with_replies(self, chat: Conversation, whole: _Row, left_out: list[str]) -> list[_Row]:
        """The rows that have something to learn. What none of them holds is added to `left_out`."""
        layout, messages = self._layout, chat.messages
        turns = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
        pending = {
            turn
            for turn in (turns[-1:] if self._learn_from == "last" else turns)
            if all(messages[turn].get(key) not in (0, "0") for key in _WEIGHTS)
        }
        spans, lost = layout.find(chat, whole.text)
        rows = [whole]
        # The kinds of reply that were seen to lose as much when they come last.
        hopeless: set[tuple[object, ...]] = set()
        for turn in reversed(turns):
            if turn not in pending:
                continue
            kind = ("tool_calls" in messages[turn], *lost.get(turn, ()))
            if turn not in spans or (turn in lost and kind not in hopeless):
                cut = replace(chat, messages=messages[: turn + 1])
                text = layout.closed(cut, layout.render(cut))
                there = layout.find(cut, text)
                gaining = {
                    t
                    for t in pending & there.spans.keys()
                    if len(there.lost.get(t, ())) < len(lost.get(t, ()))
                }
                if turn in gaining or turn not in spans:
                    spans[turn] = there.spans.get(turn) or layout.last_reply(cut, text)
                    if not whole.text.startswith(text[: spans[turn][1]]):
                        own = [spans[turn], *(there.spans[t] for t in gaining - {turn})]
                        rows.insert(0, whole._replace(text=text, spans=own))
                        lost |= {t: there.lost.get(t, []) for t in (turn, *gaining)}
                        pending -= {turn, *gaining}
                        continue
                else:
                    hopeless.add(kind)
            whole.spans.append(spans[turn])
            pending.remove(turn)
        left_out += [what for whats in lost.values() for what in whats]
        return [row for row in rows if row.spans] or [whole]

    def _unused(self, chat: Conversation, text: str) -> Iterator[str]:
        if chat.tools and not self._layout.writes_tools(chat, text):
            yield "the tools"
        fields = [*chat.options]
        for message in chat.messages:
            if len(message) > 2:
                # A result's name only repeats that of its call.
                own = _OWN_FIELDS | {"name"} if message["role"] == "tool" else _OWN_FIELDS
                fields += [key for key in message if key not in own]
        unread = [name for name in fields if name not in self._layout.words]
        yield from (f"the values of {name!r:.40}" for name in (*chat.unused, *unread))

    def _defused(self, chat: Conversation) -> tuple[Conversation, dict[int, str]]:
        """Change the first character of each typed control token to one that the row lacks."""
        marker = self._layout.marker
        is_plain = not (chat.tools or chat.options) and all(
            len(message) == 2 and "content" in message for message in chat.messages
        )
        if is_plain and not any(marker.search(message["content"]) for message in chat.messages):
            return chat, {}
        content = chat.content
        if not marker.search(content.replace('\\"', '"')):
            return chat, {}
        free = (chr(code) for code in count(_PRIVATE_USE) if chr(code) not in content)
        stand_ins: dict[str, str] = {}

        def stand_in(typed: re.Match[str]) -> str:
            if typed[0][0] not in stand_ins:
                stand_ins[typed[0][0]] = next(free)
            return stand_ins[typed[0][0]] + typed[0][1:]

        defuse = partial(_each_string, partial(marker.sub, stand_in))
        messages = list(map(defuse, chat.messages))
        for message, given in zip(messages, chat.messages, strict=True):
            if given["role"] == "assistant" and "content" in given:
                message["content"] = self._typed_in_reply.sub(stand_in, given["content"])
        chat = replace(
            chat, messages=messages, tools=defuse(chat.tools), options=defuse(chat.options)
        )
        return chat, {ord(new): old for old, new in stand_ins.items()}

    @cached_property
    def _typed_in_reply(self) -> re.Pattern[str]:
        """A reply may hold the tags that a model writes itself: of thinking and of tool calls."""
        own = re.compile(r"\W+(think|tool_call)\W+", re.IGNORECASE)
        return any_of([text for text in self._layout.markers if not own.fullmatch(text)])

    def _encoded(self, held: list[list[_Row]]) -> EncodedConversations:
        rows = [row for some in held for row in some]
        splits, learned = self._split(rows)
        texts = [row.text.translate(row.stand_ins) if row.stand_ins else row.text for row in rows]
        return EncodedConversations(
            Ragged(splits.ids, splits.offsets),
            learned,
            [row.place for row in rows],
            self._losses.count(texts, splits),
            np.repeat(np.arange(len(held)), list(map(len, held))),
            [number for number, row in enumerate(rows) if row.stand_ins],
            [(number, what) for number, row in enumerate(rows) for what in row.left_out],
        )

    def _split(self, rows: list[_Row]) -> tuple[Splits, NDArray[np.bool_]]:
        """Each text is encoded whole, since one token can straddle the start of a reply."""
        encoder = self._encoder
        splits = encoder.split_batch([ChatText(row.text) for row in rows])
        if any(row.stand_ins for row in rows):
            splits = Splits.join_splits([self._restored(splits, *each) for each in enumerate(rows)])
        learned = np.full(len(splits.ids), self._learn_from == "all")
        for (text, spans, place, *_), (at, stop) in zip(
            rows, pairwise(splits.offsets.tolist()), strict=True
        ):
            prepared, starts, ends = (
                encoder.prepare(text),
                splits.starts[at:stop],
                splits.ends[at:stop],
            )
            for span in spans:
                start, end = span if prepared == text else self._moved(span, text, place)
                # Train on every token that overlaps the reply, or its first word could be lost.
                first = int(ends.searchsorted(np.int32(start), "right"))
                last = int(starts.searchsorted(np.int32(end)))
                # Except the header's special token, which may include the white space after it.
                if splits.kinds[at + first] == SPECIAL and prepared[start : ends[first]].isspace():
                    first += 1
                learned[at + first : at + last] = True
        return splits, learned

    def _restored(self, splits: Splits, number: int, row: _Row) -> Splits:
        """One row's tokens. Text that has a stand-in is split again, between control tokens."""
        cut = splits.row_slice(number)
        ids, spans = splits.ids[cut], (splits.starts[cut], splits.ends[cut])
        own = Splits(ids, np.array([0, len(ids)]), *spans, splits.kinds[cut])
        if not row.stand_ins:
            return own
        text, pieces, start = self._encoder.prepare(row.text), list[Piece](), 0
        stretch: list[Piece] = []
        for piece in [*own.pieces(0, self._strings), Piece(-1, "", len(text), len(text))]:
            if piece.id >= 0 and piece.id not in self._controls:
                stretch.append(piece)
                continue
            typed = text[start : piece.start].translate(row.stand_ins)
            pieces += stretch if typed == text[start : piece.start] else self._as_text(typed, start)
            pieces.append(piece)
            start, stretch = piece.end, []
        return Splits.from_pieces([pieces[:-1]])

    def _as_text(self, text: str, start: int) -> list[Piece]:
        """Control tokens that are not flagged special are always found, so we cut through them."""
        split = innermost(self._encoder).recognising_specials(False).split
        pieces = list(split(text))
        cuts = [
            text.index(self._controls[p.id][0], p.start) + 1
            for p in pieces
            if p.id in self._controls and self._controls[p.id] in text[p.start : p.end]
        ]
        return [
            replace(piece, start=start + at + piece.start, end=start + at + piece.end)
            for at, stop in pairwise([0, *cuts, len(text)])
            for piece in (split(text[at:stop]) if cuts else pieces)
        ]

    @cached_property
    def _controls(self) -> dict[int, str]:
        unknown = self._encoder.specials.unknown
        return {i: text for text, i in self._layout.markers.items() if i != unknown}

    @cached_property
    def _strings(self) -> list[str]:
        return self._encoder.token_strings

    def _moved(self, span: Span, text: str, place: str) -> Span:
        """Where a span lies once the text steps have run."""
        prepare = self._encoder.prepare
        before, through = (prepare(text[:edge]) for edge in span)
        if not (through.startswith(before) and prepare(text).startswith(through)):
            raise CorpusError(
                f"{place}: the tokens of the reply cannot be found after the text steps.",
                Message("Remove the steps, or give ", named(DataRequest, "learn_from", "all"), "."),
            )
        return len(before), len(through)


def _each_string(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [_each_string(change, item) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {_each_string(change, key): _each_string(change, v) for key, v in value.items()}
    if isinstance(value, TextArguments):
        changed = TextArguments(changed)
        changed.text = change(value.text)
    return changed


def mark_conversation(
    encoder: Encoder, conversation: Any, learn_from: str = "assistant"
) -> MarkedConversation:
    return ChatEncoder(encoder, learn_from).marked(
        conversation_of(conversation, "The conversation")
    )
