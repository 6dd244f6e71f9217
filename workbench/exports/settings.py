"""What a tokenizer declares beside its ids, under the names that a report gives."""

from collections.abc import Mapping

from workbench.catalog.capabilities import Chatting, offering
from workbench.tokens import Encoder, Specials

Settings = Mapping[str, object]


def settings_of(encoder: Encoder) -> Settings:
    chat = offering(encoder, Chatting)
    templates = chat.chat_templates if chat else {}
    return named_settings(encoder.vocab_size, encoder.specials, templates)


def named_settings(size: int, specials: Specials, chat_templates: Mapping[str, str]) -> Settings:
    return {
        "size": size,
        "pad token": specials.pad,
        "end token": specials.end,
        "unknown token": specials.unknown,
        "special tokens": specials.ids,
        "template for one text": specials.single,
        "template for a pair": specials.pair,
        "length limit": specials.max_length,
        "padding side": specials.padding_side,
        "truncation side": specials.truncation_side,
        "chat templates": dict(chat_templates),
    }
