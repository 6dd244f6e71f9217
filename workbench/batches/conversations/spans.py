"""A conversation as its template writes it, and where in that the assistant's turns lie.

A turn is what a rendering through it adds to a rendering up to it with the generation prompt. That
is certain only if both begin the whole rendering, so anything else is refused.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from workbench.batches.conversations.messages import Conversation
from workbench.catalog.capabilities import chatting
from workbench.errors import CorpusError, Message, NamedOption, SettingError, VocabularyError
from workbench.tokens import Encoder

LEARN_FROM = ("assistant", "last", "all")
Span = tuple[int, int]
# Non-characters, which no text should hold.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_GENERATION_TAG = re.compile(r"\{%([-+]?)\s*(end)?generation\s*([-+]?)%\}")
# Some tokenizers add their markers to the vocabulary without calling them special.
_MARKER = re.compile(r"<[^<>\s]{2,}>|\[/?[A-Z_]{2,}\]")


@dataclass(frozen=True)
class _Turn:
    """What the template writes round the content of a last reply."""

    # Between the generation prompt and the content.
    lead: str
    # Whether that is the turn's heading, as in a template that has no generation prompt.
    lead_is_heading: bool
    end_token: str
    # After the end token: a newline, or whatever closes every conversation.
    trailer: str


class ChatLayout:
    """One tokenizer's way of writing conversations."""

    def __init__(self, encoder: Encoder, learn_from: str = "assistant") -> None:
        if learn_from not in LEARN_FROM:
            raise SettingError(
                f"There is no way to learn from {learn_from!r:.40}.",
                f"Choose from: {', '.join(LEARN_FROM)}.",
            )
        if (chat := chatting(encoder)) is None:
            raise VocabularyError(
                "This tokenizer has no chat template, so it cannot lay out conversations.",
                "Choose a chat model's or 'Sample: Chat', or train one with a chat template.",
            )
        if encoder.specials.end is None:
            raise VocabularyError(
                "This tokenizer has no end token, so a model could not learn where a reply stops.",
                "Choose one that names its end token (eos_token).",
            )
        self.encoder, self.learn_from, self._chat = encoder.recognising_specials(), learn_from, chat
        texts = (encoder.entry(token_id).text for token_id in encoder.specials.ids)
        self.special_texts = tuple(sorted(filter(str.strip, texts), key=lambda t: (-len(t), t)))

    def render(self, conversation: Conversation, count: int | None = None, **options: Any) -> str:
        """Its first `count` messages, or all."""
        if conversation.tools:
            options["tools"] = conversation.tools
        try:
            return self._chat.render_chat(conversation.messages[:count], **options)
        except SettingError as error:
            raise CorpusError(
                f"{conversation.place}: {error.cause}", "Change the row, or the template."
            ) from None

    def written(self, conversation: Conversation) -> tuple[Conversation, str]:
        """The whole text, and the conversation as the template could take it."""
        try:
            return conversation, self.render(conversation)
        except CorpusError:
            # A tool call needs no content, but many templates join it to a string.
            filled = [{"content": ""} | message for message in conversation.messages]
            conversation = replace(conversation, messages=filled)
            return conversation, self.render(conversation)

    def spans(self, conversation: Conversation, text: str) -> list[Span]:
        """The stretches of the text that are learned from."""
        if self.learn_from == "all":
            return [(0, len(text))]
        messages = conversation.messages
        turns = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
        # A weight of 0 is how fine-tuning files mark a reply that is only context.
        chosen = [
            turn
            for turn in (turns[-1:] if self.learn_from == "last" else turns)
            if messages[turn].get("weight") != 0
        ]
        found = {turn: self._difference(conversation, text, turn) for turn in chosen}
        if all(found.values()):
            return [span for span in found.values() if span]
        if len(tagged := list(self._tagged(conversation, text))) == len(turns):
            return [tagged[turns.index(turn)] for turn in chosen]
        doubtful = next(turn for turn, span in found.items() if not span)
        last_works = self._difference(conversation, text, turns[-1])
        raise CorpusError(
            f"{conversation.place}: the span of the assistant's message {doubtful + 1} cannot be "
            "found for certain, as the chat template writes the conversation up to there "
            "differently once more follows.",
            Message(
                "Give ",
                NamedOption("learn_from", "last" if last_works else "all"),
                ", or use a template that marks replies with {% generation %}.",
            ),
        )

    def _difference(self, conversation: Conversation, text: str, turn: int) -> Span | None:
        usual, is_last = self._turn, turn + 1 == len(conversation.messages)
        through = text if is_last else self.render(conversation, turn + 1)
        through = through.removesuffix(usual.trailer).rstrip()
        if turn:
            prompt = self.render(conversation, turn, add_generation_prompt=True)
        else:
            # No template renders an empty conversation, so a stand-in shows where a reply starts.
            opening = replace(conversation, messages=[{"role": "assistant", "content": _OPEN}])
            prompt = self.render(opening).partition(_OPEN)[0].removesuffix(usual.lead)
        prompt += usual.lead if usual.lead_is_heading else ""
        ended = through[len(prompt) :].endswith((usual.end_token, *self.special_texts))
        certain = ended and through.startswith(prompt) and text.startswith(through)
        return (len(prompt), len(through)) if certain else None

    def _tagged(self, conversation: Conversation, text: str) -> Iterator[Span]:
        """What the template's own {% generation %} blocks hold, each up to its end token."""
        templates = self._chat.chat_templates
        template = (conversation.tools and templates.get("tool_use")) or templates["default"]
        marking, tags = _GENERATION_TAG.subn(
            lambda tag: (
                f"{{%{tag[1]} if true %}}{_CLOSE if tag[2] else _OPEN}{{% endif {tag[3]}%}}"
            ),
            template,
        )
        if not tags:
            return
        before, *rest = self.render(conversation, chat_template=marking).split(_OPEN)
        blocks = [block.partition(_CLOSE) for block in rest]
        if before + "".join(own + after for own, _, after in blocks) != text:
            return
        at, end_token = len(before), self._turn.end_token
        for own, _, after in blocks:
            if after.lstrip().startswith(end_token):
                yield at, at + len(own) + after.index(end_token) + len(end_token)
            elif own.rstrip().endswith((end_token, *self.special_texts)):
                yield at, at + len(own.rstrip())
            at += len(own) + len(after)

    @cached_property
    def _turn(self) -> _Turn:
        asked = [{"role": "user", "content": "Hello"}]
        reply = {"role": "assistant", "content": _OPEN}
        try:
            head, mark, tail = self._chat.render_chat([*asked, reply]).partition(_OPEN)
        except SettingError:
            asked.insert(0, {"role": "system", "content": "Be brief"})
            head, mark, tail = self._chat.render_chat([*asked, reply]).partition(_OPEN)
        everything = Message(", or give ", NamedOption("learn_from", "all"), ".")
        if not mark:
            raise VocabularyError(
                "The chat template does not write the assistant's content.",
                Message("Correct it", everything),
            )
        ends = [(tail.index(token), token) for token in self._markers(tail) if token in tail]
        if not ends:
            raise VocabularyError(
                f"The chat template ends a reply with {tail!r:.40}, which holds no end token of "
                "this tokenizer, so a model could not learn to stop.",
                Message("Have it write one after each reply", everything),
            )
        at, token = min(ends, key=lambda end: end[0])
        prompt = self._chat.render_chat(asked, add_generation_prompt=True)
        lead = head[len(prompt) :] if head.startswith(prompt) else ""
        unprompted = bool(lead.strip()) and prompt == self._chat.render_chat(asked)
        return _Turn(lead, unprompted, token, tail[at + len(token) :])

    def _markers(self, text: str) -> Iterator[str]:
        yield from self.special_texts
        for marker in _MARKER.findall(text):
            with suppress(VocabularyError):
                ids = self.encoder.encode(marker)
                if len(ids) == 1 and ids[0] != self.encoder.specials.unknown:
                    yield marker
