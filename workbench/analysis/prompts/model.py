"""One model's count of prompts: through its chat template, and split by where the tokens go."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.analysis.prompts.reading import Prompt, as_json
from workbench.errors import SettingError
from workbench.text.chat_template import ChatText, Verbatim
from workbench.tokenizers import known_models
from workbench.tokenizers.capabilities import chatting
from workbench.tokenizers.tekken import as_mistral_reads
from workbench.tokens import Encoder, any_of

Counts = NDArray[np.int64]
# A non-character. Inside a typed special token, it tells that from one of the template's.
_TYPED = "\ufdd2"


class Model:
    def __init__(self, name: str, encoder: Encoder) -> None:
        self.name, self.encoder, self.chat = name, encoder, chatting(encoder)
        spelled = (encoder.entry(id).text for id in encoder.specials.ids)
        self.specials = {text for text in spelled if re.fullmatch(r'<[^\s"]+>|\[[^\s"]+\]', text)}
        self._special = any_of(self.specials)

    @property
    def window(self) -> int | None:
        """That of the known model which it is, or else the limit that its files declare."""
        source, size = self.encoder.origin.source, self.encoder.vocab_size
        with suppress(SettingError):
            known = known_models.find(self.name)
            if known and abs(known.size - size) < size / 100:
                return known.context
        same = {m.context for m in known_models.KNOWN_MODELS.values() if m.source == source}
        return same.pop() if len(same) == 1 else self.encoder.specials.max_length

    def tokens(self, prompts: Sequence[Prompt], *, tools: bool = True) -> Counts:
        """What each prompt comes to, ready for the reply."""
        return self._sums([self._sent(prompt, prompt.tools if tools else []) for prompt in prompts])

    def text_tokens(self, prompts: Sequence[Prompt]) -> Counts:
        return self._sums([_own_texts(prompt) for prompt in prompts])

    def _sums(self, groups: Sequence[Sequence[str]]) -> Counts:
        lengths = self.encoder.encode_batch([text for group in groups for text in group]).lengths
        owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        return np.bincount(owners, lengths, len(groups)).astype(np.int64)

    def _sent(self, prompt: Prompt, tools: list[Any]) -> list[str]:
        if not (self.chat and prompt.messages):
            return [*_own_texts(prompt), *map(as_json, tools)]
        if self.encoder.recognises_specials or not any(map(self._special.search, prompt.texts)):
            return [self._rendered(prompt, prompt.messages, tools)]
        # This tokenizer reads a special token that a user typed as text, as Mistral's does.
        marked = json.loads(
            self._special.sub(lambda t: t[0][0] + _TYPED + t[0][1:], as_json(prompt.messages))
        )
        parts = re.split(f"({self._special.pattern})", self._rendered(prompt, marked, tools))
        return [ChatText(p) if at % 2 else p.replace(_TYPED, "") for at, p in enumerate(parts)]

    def _rendered(self, prompt: Prompt, messages: list[dict[str, Any]], tools: list[Any]) -> str:
        assert self.chat
        template = self.chat.chat_templates["default"]
        if "developer" not in template:
            # Most templates would drop such a message without a word.
            messages = [m | {"role": "system"} if m["role"] == "developer" else m for m in messages]
        messages = as_mistral_reads(messages, template)
        options = {"add_generation_prompt": True, **prompt.variables, "tools": tools or None}
        try:
            return self.chat.render_chat(Verbatim(messages), **options)
        except SettingError:
            # Some templates take a call's arguments only as JSON text.
            return self.chat.render_chat(Verbatim(map(_with_text_arguments, messages)), **options)


def _own_texts(prompt: Prompt) -> list[str]:
    calls = [call for message in prompt.messages for call in message.get("tool_calls", ())]
    return [*prompt.texts, *(as_json(call["function"]) for call in calls)]


def _with_text_arguments(message: dict[str, Any]) -> dict[str, Any]:
    calls = []
    for call in message.get("tool_calls", ()):
        given = call["function"]["arguments"]
        text = given if isinstance(given, str) else getattr(given, "as_written", as_json(given))
        calls.append(call | {"function": call["function"] | {"arguments": text}})
    return message | {"tool_calls": calls} if calls else message
