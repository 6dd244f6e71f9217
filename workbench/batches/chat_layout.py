"""How one chat template writes a conversation, and where each reply lies in the text.

We render the chat again with marks around each of its strings. A reply starts where the generation
prompt ends, and stops at the end token after its last string. So a template may rewrite earlier
turns. If the marks change the text, we render the chat with and without the reply instead.
"""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from os.path import commonprefix
from typing import Any, NamedTuple

from workbench.batches.chat_marks import (
    MARKED,
    OPEN,
    Part,
    Span,
    lost_parts,
    marked_message,
    spans_of,
)
from workbench.batches.conversations import Conversation
from workbench.batches.requests import DataRequest
from workbench.batches.tool_calls import Turn, forms_of, function_of, functions_called
from workbench.errors import CorpusError, Message, SettingError, VocabularyError
from workbench.options import named
from workbench.text.chat_template import Verbatim
from workbench.tokenizers.capabilities import chatting
from workbench.tokenizers.layers import innermost
from workbench.tokens import Encoder, any_of

_MOST_REMEMBERED = 256
_ASKED: Turn = {"role": "user", "content": "Hello"}
_ANSWER: Turn = {"role": "assistant", "content": "Welcome"}
_FUNCTION = {"name": "look_up", "arguments": {"word": "token"}}
_CALLING: Turn = {
    "role": "assistant",
    "tool_calls": [{"id": "123456789", "type": "function", "function": _FUNCTION}],
}
_RESULT: Turn = {"role": "tool", "name": "look_up", "tool_call_id": "123456789", "content": "Found"}


class _Frame(NamedTuple):
    """A rendering, cut at the marks."""

    # The template's own text: before each part, and after the last.
    gaps: list[str]
    # The parts by their numbers, in order and as written: a template may quote one.
    parts: dict[int, str]


class Found(NamedTuple):
    # By the index of the message. A reply that is in doubt has none.
    spans: dict[int, Span]
    # What the text lacks of each message that is not whole.
    lost: dict[int, list[str]]


class ChatLayout:
    """One tokenizer's way of writing conversations. `now` is the time that a template prints."""

    def __init__(self, encoder: Encoder, now: date | None = None) -> None:
        if (chat := chatting(encoder)) is None:
            raise VocabularyError(
                "This tokenizer has no chat template, so it cannot format conversations.",
                "Use a chat model's tokenizer or 'Sample: Chat', or train one with a template.",
            )
        if encoder.specials.end is None:
            raise VocabularyError(
                "This tokenizer has no end token, so a model could not learn where a reply stops.",
                "Choose one that names its end token (eos_token).",
            )
        self._chat, self._now = chat, now or datetime.now().astimezone()
        self._eos = encoder.entry(encoder.specials.end).text
        source = "\n".join(chat.chat_templates.values())
        self.words = frozenset(re.findall(r"\w+", source))
        # A switch such as "/no_think" is all that a generation prompt takes from a system message.
        self._switch = any_of(re.findall(r"['\"]([^'\"]+)['\"]\s+(?:not\s+)?in\b", source))
        # Some tokenizers add their control tokens without calling them special.
        self.markers: dict[str, int] = {
            text: token_id
            for text, token_id in getattr(innermost(encoder), "added_tokens", {}).items()
            if re.fullmatch(r"<\S+>|\[\S+\]", text) and (text in source or re.search("[|｜]", text))
        }
        specials = {encoder.entry(token_id).text: token_id for token_id in encoder.specials.ids}
        self.markers |= {text: token_id for text, token_id in specials.items() if text.strip()}
        self.marker = any_of(self.markers)
        self._frames: dict[object, _Frame] = {}
        self._prompts: dict[str, str | None] = {}

    def render(self, conversation: Conversation, count: int | None = None, **options: Any) -> str:
        """Render its first `count` messages, or all of them."""
        options = {"strftime_now": self._now.strftime, **conversation.options, **options}
        if conversation.tools:
            options["tools"] = conversation.tools
        messages = conversation.messages[:count]
        if self._wants_parts:
            messages = list(map(_in_parts, messages))
        try:
            return self._chat.render_chat(Verbatim(messages), **options)
        except SettingError as error:
            raise CorpusError(
                f"{conversation.place}: {error.cause}", "Change the row, or the template."
            ) from None

    def written(self, chat: Conversation) -> tuple[Conversation, str]:
        """The conversation with the fewest changes that the template needs, and its text."""
        if not (chat.tools or functions_called(chat)):
            return chat, self.render(chat)
        wanted = Counter(str(function.get("name")) for function in functions_called(chat))
        wanted.update(str(function_of(tool).get("name")) for tool in chat.tools or ())
        rendered, errors = [], []
        for form in forms_of(chat):
            try:
                text = self.render(form)
            except CorpusError as error:
                errors.append(error)
                continue
            arguments = (function["arguments"] for function in functions_called(form))
            if all(each in text for each in arguments if isinstance(each, str)):
                lacking = sum(max(count - text.count(name), 0) for name, count in wanted.items())
                rendered.append((lacking, form, text))
                if not lacking:
                    break
        if not rendered:
            raise errors[0]
        return min(rendered, key=lambda each: each[0])[1:]

    def find(self, chat: Conversation, text: str) -> Found:
        """The replies of a conversation that `written` gave, and what the text lacks of it."""
        parts = self._parts(chat)
        placed = self._placed(chat, parts, text)
        if placed is None:
            return Found({}, lost_parts(parts, None, text))
        order = list(placed.items())
        runs: dict[int, list[int]] = {}
        for at, (number, _) in enumerate(order):
            runs.setdefault(parts[number].turn, []).append(at)
        spans = {}
        for turn, run in runs.items():
            first, last, message = run[0], run[-1], chat.messages[turn]
            if message["role"] != "assistant" or last - first >= len(run) or not first:
                continue
            before, after = order[first - 1][1][1], order[first][1][0]
            limit = order[last + 1][1][0] if last + 1 < len(order) else len(text)
            prompt = self._prompt(chat, turn) if turn - 1 in runs else None
            end = self._end(message, text, order[last][1][1], limit)
            if prompt and end and (start := self._start(prompt, text[before:after])):
                spans[turn] = (before + start, end)
        return Found(spans, lost_parts(parts, placed, text))

    def lost(self, chat: Conversation, text: str) -> dict[int, list[str]]:
        """As `find` gives it, but for any template, even one that ends no reply."""
        parts = self._parts(chat)
        return lost_parts(parts, self._placed(chat, parts, text), text)

    def last_reply(self, chat: Conversation, text: str) -> Span:
        """What the last message adds to the generation prompt, up to its end token."""
        if turn := len(chat.messages) - 1:
            prompt = self.render(chat, turn, add_generation_prompt=True)
        else:
            # Templates cannot render an empty chat, so we see where a dummy reply starts.
            opening = replace(chat, messages=[{"role": "assistant", "content": OPEN}])
            prompt = self.render(opening).partition(OPEN)[0].rstrip(" ")
        start = self._shared(prompt + (self._heading if turn else ""), text)
        rest, end = prompt[start:], self._end(chat.messages[-1], text, start, len(text))
        parts, own = self._parts(chat), text[start:end]
        spills = any(p.text in rest and p.text in own for p in parts if p.turn < turn)
        misses = any(p.text in text[end:] and p.text not in own for p in parts if p.turn == turn)
        if end and not spills and not misses:
            return start, end
        raise CorpusError(
            f"{chat.place}: the chat template does not write the reply in message {turn + 1} "
            "between a generation prompt and an end token, so its tokens cannot be found.",
            Message("Change the row, or give ", named(DataRequest, "learn_from", "all"), "."),
        )

    def closed(self, chat: Conversation, text: str) -> str:
        """Add the token that ends a last reply, where the template leaves that to the next turn."""
        last = chat.messages[-1]
        if last["role"] != "assistant" or not self.open_ended:
            return text
        return text + (("tool_calls" in last and self.call_ends) or self.reply_ends)[0]

    @cached_property
    def reply_ends(self) -> tuple[str, ...]:
        """The tokens that end a reply. The one that ends a last reply is first."""
        last, earlier = self._after_reply
        if ends := self._ends(last, earlier):
            return ends
        raise VocabularyError(
            f"The chat template ends a reply with {last!r:.40}, which holds no end token of "
            "this tokenizer, so a model could not learn to stop.",
            Message("Have it write one after each reply", _or_everything()),
        )

    @cached_property
    def call_ends(self) -> tuple[str, ...]:
        with suppress(CorpusError):
            if after := self._after(_CALLING, _RESULT):
                return self._ends(*after)
        return ()

    @cached_property
    def open_ended(self) -> bool:
        """Whether only the next turn's heading ends a reply, as in GLM."""
        return not self.marker.search(self._after_reply[0])

    def writes_tools(self, chat: Conversation, text: str) -> bool:
        called = {function["name"] for function in functions_called(chat)}
        names = {str(function_of(tool).get("name")) for tool in chat.tools or ()}
        # A name that no call has can only come from its schema.
        if names - called and all(name in text for name in names):
            return True
        with suppress(CorpusError):
            return self.render(replace(chat, tools=None)) != text
        return True

    @cached_property
    def _wants_parts(self) -> bool:
        """Whether it reads only lists of parts, as some templates for images do."""

        def writes(message: Turn) -> bool:
            with suppress(SettingError):
                return _ASKED["content"] in self._chat.render_chat(Verbatim([message]))
            return False

        return not writes(_ASKED) and writes(_in_parts(_ASKED))

    def _probe(self, *later: Turn) -> Conversation:
        return Conversation([*self._opening, *later], place="A plain conversation")

    @cached_property
    def _opening(self) -> list[Turn]:
        with suppress(CorpusError):
            self.render(Conversation([_ASKED]))
            return [_ASKED]
        return [{"role": "system", "content": "Be brief"}, _ASKED]

    @cached_property
    def _after_reply(self) -> tuple[str, str]:
        if after := self._after(_ANSWER, _ASKED):
            return after
        raise VocabularyError(
            "The chat template does not write the assistant's content.",
            Message("Correct it", _or_everything()),
        )

    def _after(self, reply: Turn, following: Turn) -> tuple[str, str] | None:
        """What follows a reply's string when it is last, and when another message is."""
        tails: list[str] = []
        for later in ([reply], [reply, following]):
            try:
                chat = self.written(self._probe(*later))[0]
            except CorpusError:
                if not tails:
                    raise
                return tails[0], tails[0]
            gaps, numbers = self._frame(chat)
            if len(self._opening) not in numbers:
                return None
            tails.append(gaps[list(numbers).index(len(self._opening)) + 1])
        return tails[0], tails[1]

    def _ends(self, last: str, earlier: str) -> tuple[str, ...]:
        shared = self._shared(last, earlier)
        if self.open_ended:
            return tuple(self.marker.findall(earlier[shared:])[:1])
        # Some templates write the generation prompt unasked.
        heading = self.marker.split(self._prompt(self._probe(_ANSWER), len(self._opening)) or "", 1)
        if heading[-1].strip() and heading[1:] and last.endswith(heading[-1]):
            shared = min(shared, len(last) - len(heading[-1]))
        if common := self.marker.findall(last[:shared]):
            return (self._eos if self._eos in common else common[-1],)
        return (*self.marker.findall(last)[:1], *self.marker.findall(earlier)[:1])

    def _start(self, prompt: str, gap: str) -> int | None:
        """Where the prompt ends in the gap before a reply. None if that gap starts another way."""
        if prompt.strip():
            # The message before may end in white space of its own.
            own, prompt = len(gap) - len(gap.lstrip()), prompt.lstrip()
            last_end, earlier_end = self.reply_ends[0], self.reply_ends[-1]
            if prompt.startswith(last_end) and not gap.startswith(last_end, own):
                # A reply right before this one is no longer last, and ends as earlier ones do.
                closing = re.match(rf"{re.escape(earlier_end)}\s*", gap[own:])
                prompt = closing[0] + prompt.removeprefix(last_end).lstrip() if closing else prompt
            shared, marker = self._shared(prompt, gap[own:]), self.marker.search(prompt)
            if shared >= (marker.end() if marker else len(prompt.rstrip())):
                return own + shared
        return None

    def _end(self, reply: Turn, text: str, start: int, limit: int) -> int | None:
        ends = self.reply_ends
        if "tool_calls" in reply and any(text.find(e, start, limit) >= 0 for e in self.call_ends):
            ends = self.call_ends
        found = (each for each in self.marker.finditer(text, start, limit) if each[0] in ends)
        return next((each.end() for each in found), None)

    def _shared(self, prompt: str, text: str) -> int:
        """The length of their common start, which never stops inside a control token."""
        if text.startswith(prompt):
            return len(prompt)
        common = commonprefix([prompt, text])  # noqa: RUF071
        # A block of thinking that opens in another way than the prompt's is the reply's own.
        length = len(common.removesuffix("<think>"))
        near = max(length - 100, 0)
        cut = (m for each in (prompt, text) for m in self.marker.finditer(each, near, length + 100))
        return min((m.start() for m in cut if m.start() < length < m.end()), default=length)

    @cached_property
    def _heading(self) -> str:
        """What opens a reply, in a template that has no generation prompt."""
        asked = self._probe()
        prompt = self.render(asked, add_generation_prompt=True)
        head = self.render(self._probe(_ANSWER)).partition(_ANSWER["content"])[0]
        lead = head[len(prompt) :] if head.startswith(prompt) else ""
        return lead if lead.strip() and prompt == self.render(asked) else ""

    def _prompt(self, chat: Conversation, turn: int) -> str | None:
        """What the generation prompt for a reply has after the last string before it.

        Only the nearest messages are rendered, so that a long chat takes linear time.
        """
        messages, first = chat.messages, turn - 1
        while first > 0 and messages[first]["role"] not in ("user", "assistant"):
            first -= 1
        near = messages[first:turn]
        if near[0]["role"] == "assistant":
            near = [_ASKED, *near]
        elif near[0]["role"] == "user":
            near = [_ASKED, *near[1:]]
        if first and messages[0]["role"] == "system":
            switches = sorted(set(self._switch.findall(messages[0]["content"])))
            near = [{"role": "system", "content": " ".join(["Be brief", *switches])}, *near]
        key = repr((near, chat.options, bool(chat.tools)))
        if key not in self._prompts:
            prompt = None
            with suppress(CorpusError):
                gaps, numbers = self._frame(
                    replace(chat, messages=near), add_generation_prompt=True
                )
                prompt = gaps[-1] + self._heading if numbers else None
            _remember(self._prompts, key, prompt)
        return self._prompts[key]

    def _parts(self, chat: Conversation) -> list[Part]:
        parts: list[Part] = []
        for turn, message in enumerate(chat.messages):
            role, content = message["role"], message.get("content")
            if (
                len(message) > 2
                or not content
                or role in ("tool", "system")
                or "</think>" in content
            ):
                marked_message(turn, message, parts, self._switch)
            elif text := content.strip():
                parts.append(Part(turn, f"{role} messages", text))
        return parts

    def _frame(self, chat: Conversation, **options: Any) -> _Frame:
        parts: list[Part] = []
        marked = [
            marked_message(turn, each, parts, self._switch)
            for turn, each in enumerate(chat.messages)
        ]
        first, *rest = MARKED.split(self.render(replace(chat, messages=marked), **options))
        frame = _Frame([first], {})
        for number, written, gap in zip(map(int, rest[::3]), rest[1::3], rest[2::3], strict=True):
            if number in frame.parts or number >= len(parts):
                frame.gaps[-1] += written + gap
            else:
                frame.parts[number] = written
                frame.gaps.append(gap)
        return frame

    def _placed(self, chat: Conversation, parts: list[Part], text: str) -> dict[int, Span] | None:
        """Where each part lies, in the text's order. None if the marks change the text."""
        shape = tuple(part[:2] for part in parts)
        # Most chats of one shape have the same gaps, which saves the second rendering.
        frame = self._frames.get(shape)
        if frame and (
            placed := spans_of(frame.gaps, {n: parts[n].text for n in frame.parts}, text)
        ):
            return placed
        with suppress(CorpusError):
            frame = self._frame(chat)
            if placed := spans_of(*frame, text):
                _remember(self._frames, shape, frame)
                return placed
        return None


def _remember(known: dict[Any, Any], key: object, value: object) -> None:
    if len(known) >= _MOST_REMEMBERED:
        known.clear()
    known[key] = value


def _or_everything() -> Message:
    return Message(", or give ", named(DataRequest, "learn_from", "all"), ".")


def _in_parts(message: Turn) -> Turn:
    return message | {"content": [{"type": "text", "text": message.get("content") or ""}]}
