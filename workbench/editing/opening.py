"""Taking the model out of a Hugging Face, SentencePiece or tiktoken tokenizer, and putting it back.

Importing this module imports none of those libraries.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import regex

from workbench.editing.bpe import Bpe
from workbench.editing.matching import NEVER, Unigram, WordPiece
from workbench.editing.vocabulary import FALLBACK_BYTES, Item, Role, Vocabulary
from workbench.errors import VocabularyError, first_line
from workbench.origin import Origin
from workbench.tokenizers import bytelevel
from workbench.tokenizers.layers import innermost
from workbench.tokens import Encoder, any_of

if TYPE_CHECKING:
    from workbench.tokenizers.huggingface import HuggingFaceEncoder
    from workbench.tokenizers.openai import TiktokenEncoder
    from workbench.tokenizers.sentencepiece import SentencePieceEncoder


# For models that see a whole text at once. They were trained on text split at spaces.
MARKED_WORD = re.compile("▁+(?![^▁])|▁?[^▁]+")
_MARKED_WORD_OR_DIGIT = re.compile(r"▁+(?![^▁])|\d|▁?[^▁\d]+|▁")


class Source(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    def words(self, text: str) -> list[str]:
        """The text as the model gets it: normalised, cut into words and spelled as tokens are."""

    def built(self, vocabulary: Vocabulary, origin: Origin) -> Encoder:
        """The same tokenizer with another vocabulary."""


def marked_word_pattern(vocabulary: Vocabulary) -> re.Pattern[str]:
    """A vocabulary with single digits and no longer numbers stays that way."""
    return MARKED_WORD if vocabulary.has_numbers else _MARKED_WORD_OR_DIGIT


_WORD_LEVEL = re.compile(r'"type":\s*"WordLevel"')


def model_type(encoder: Encoder) -> str | None:
    """The library that runs it, such as "tiktoken". None for our own subword vocabularies."""
    return getattr(getattr(innermost(encoder), "model", None), "type", None)


def can_open(encoder: Encoder) -> bool:
    base: Any = innermost(encoder)
    kind = model_type(encoder)
    if kind == "huggingface":
        return not _WORD_LEVEL.search(base.model.definition)
    return kind == "tiktoken" or (kind == "sentencepiece" and base.algorithm in ("UNIGRAM", "BPE"))


def opened(encoder: Encoder) -> Source:
    """Only for a tokenizer for which `can_open` is true."""
    base: Any = innermost(encoder)
    match model_type(encoder):
        case "huggingface":
            return HuggingFaceSource(base)
        case "sentencepiece":
            return SentencePieceSource(base)
    return TiktokenSource(base)


_Json = dict[str, Any]


class HuggingFaceSource:
    def __init__(self, encoder: HuggingFaceEncoder) -> None:
        self._encoder, self._document = encoder, encoder.document()
        self._added = {token["id"]: token for token in self._document["added_tokens"]}
        found = (t for t in self._added.values() if encoder.recognises_specials or not t["special"])
        self._found = any_of(token["content"] for token in found if not token["single_word"])
        self._cuts_words = len(self._encoder.pre_tokens("a b")) > 1
        self.vocabulary = self._read()
        self._marked = None if self._cuts_words else marked_word_pattern(self.vocabulary)

    def words(self, text: str) -> list[str]:
        words = [
            word for part in self._found.split(text) for word in self._encoder.pre_tokens(part)
        ]
        if self._marked and not self.vocabulary.byte_level:
            return [part for word in words for part in self._marked.findall(word)]
        return words

    def built(self, vocabulary: Vocabulary, origin: Origin) -> Encoder:
        items, document = vocabulary.items, dict(self._document)
        moved = {item.old_id: i for i, item in enumerate(items)}
        document["added_tokens"] = [
            self._added_token(item) | {"id": i}
            for i, item in enumerate(items)
            if item.old_id in self._added or (item.old_id < 0 and item.role in ("special", "word"))
        ]
        document["model"] = self._model(vocabulary, moved)
        document["post_processor"] = _renumbered(document["post_processor"], moved)
        if padding := document["padding"]:
            document["padding"] = padding | {"pad_id": moved.get(padding["pad_id"], 0)}
        if vocabulary.byte_fallback and "ByteFallback" not in json.dumps(document["decoder"]):
            stages = [{"type": "ByteFallback"}, document["decoder"] or {"type": "Fuse"}]
            document["decoder"] = {"type": "Sequence", "decoders": stages}
        model = self._encoder.model
        if document != self._document:
            definition = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
            model = replace(model, definition=definition)
        if reserved := [item.token for item in items if item.old_id < 0 and item.role == "special"]:
            # transformers lists as special only the tokens that its settings name.
            listed = [*model.other_settings.get("extra_special_tokens", ()), *reserved]
            settings = model.other_settings | {"extra_special_tokens": listed}
            model = replace(model, other_settings=settings)
        return type(self._encoder)(model, origin)

    def _read(self) -> Vocabulary:
        model, specials = self._document["model"], set(self._encoder.specials.ids)
        stages = json.dumps([self._document["pre_tokenizer"], self._document["normalizer"]])
        byte_level, falls_back = '"ByteLevel"' in stages, bool(model.get("byte_fallback"))
        prefix = model.get("continuing_subword_prefix") or ""
        suffix = model.get("end_of_word_suffix") or ""
        single_bytes = set(FALLBACK_BYTES if falls_back else ())
        if byte_level:
            single_bytes = {
                before + byte + after
                for byte in bytelevel.ALPHABET
                for before in ("", prefix)
                for after in ("", suffix)
            }
        specials |= {(self._document["padding"] or {}).get("pad_id", -1)}
        if model.get("unk_id") is not None and not falls_back:
            specials.add(model["unk_id"])
        scores = dict(enumerate(s for _, s in model["vocab"])) if model["type"] == "Unigram" else {}

        def role(i: int, token: str) -> Role:
            if token in single_bytes:
                return "byte"
            return "special" if i in specials else "added" if i in self._added else "learned"

        items = [
            Item(token, role(i, token), scores.get(i, NEVER if scores else 0.0), i)
            for i, token in enumerate(self._encoder.token_strings)
        ]
        shared = items, prefix, suffix, byte_level, falls_back
        if model["type"] == "Unigram":
            return Unigram(*shared)
        if model["type"] == "WordPiece":
            return WordPiece(*shared, model["max_input_chars_per_word"])
        merges = list(map(tuple, model["merges"]))
        # transformers rebuilds this pipeline, which is Qwen's, from the tokens and merges alone.
        is_rebuilt = byte_level and '"NFC"' in stages and '"Split"' in stages
        may_ignore_merges = self._cuts_words and not suffix and not is_rebuilt
        return Bpe(*shared, merges, model["ignore_merges"], may_ignore_merges)

    def _added_token(self, item: Item) -> _Json:
        is_word = item.role == "word"
        new = {"id": 0, "content": item.token, "single_word": is_word, "lstrip": False}
        new |= {"rstrip": False, "normalized": is_word, "special": not is_word}
        token: _Json = self._added.get(item.old_id, new)
        was_added = item.old_id >= 0 and self.vocabulary.items[item.old_id].role == "added"
        return token | {"special": True} if was_added and item.role == "special" else token

    def _model(self, vocabulary: Vocabulary, moved: Mapping[int, int]) -> _Json:
        model, items = dict(self._document["model"]), vocabulary.items
        listed = model["vocab"]
        own = set(listed.values()) if isinstance(listed, dict) else range(len(listed))
        # The library numbers an added token after the model's tokens, whatever id the file gives.
        # So to keep its id below a new token, it must be in the model too.
        inside = [
            i
            for i, item in enumerate(items)
            if item.old_id in own or item.role in ("learned", "byte")
        ]
        if all(item.token for item in items):
            items = items[: max(inside, default=-1) + 1]
        if isinstance(vocabulary, Unigram):
            model["vocab"] = [
                [item.token, NEVER if _is_never_matched(item) else item.score] for item in items
            ]
            model["unk_id"] = moved.get(model["unk_id"])
        else:
            model["vocab"] = {item.token: i for i, item in enumerate(items) if item.token}
        if isinstance(vocabulary, Bpe):
            model["merges"] = list(map(list, vocabulary.merges_in_order))
            model["ignore_merges"] = vocabulary.ignores_merges
        if "byte_fallback" in model:
            model["byte_fallback"] = vocabulary.byte_fallback
        return model


def _is_never_matched(item: Item) -> bool:
    return item.old_id < 0 and (item.role == "special" or item.token in FALLBACK_BYTES)


def _renumbered(processor: _Json | None, moved: Mapping[int, int]) -> _Json | None:
    if processor is None:
        return None
    new = dict(processor)
    if "processors" in new:
        new["processors"] = [_renumbered(inner, moved) for inner in new["processors"]]
    for key in new.keys() & {"cls", "sep"}:
        new[key] = [new[key][0], moved.get(new[key][1], new[key][1])]
    if "special_tokens" in new:
        new["special_tokens"] = {
            name: token | {"ids": [moved.get(i, i) for i in token["ids"]]}
            for name, token in new["special_tokens"].items()
        }
    return new


# The types of token: normal, unknown, control, user-defined, unused and byte.
_ROLES: dict[int, Role] = {
    1: "learned",
    2: "special",
    3: "special",
    4: "added",
    5: "added",
    6: "byte",
}
_TYPES = {"learned": 1, "special": 3, "added": 4, "byte": 6}


class SentencePieceSource:
    def __init__(self, encoder: SentencePieceEncoder) -> None:
        self._encoder, proto = encoder, encoder.proto()
        items = [Item(p.piece, _ROLES[p.type], p.score, i) for i, p in enumerate(proto.pieces)]
        kind = Bpe if encoder.algorithm == "BPE" else Unigram
        self.vocabulary: Vocabulary = kind(items, byte_fallback=proto.trainer_spec.byte_fallback)
        self._found = any_of(item.token for item in items if item.role == "added")
        self._word = marked_word_pattern(self.vocabulary)

    def words(self, text: str) -> list[str]:
        parts = self._found.split(self._encoder.normalize(text))
        return [word for part in parts for word in self._word.findall(part)]

    def built(self, vocabulary: Vocabulary, origin: Origin) -> Encoder:
        proto, model = self._encoder.proto(), self._encoder.model
        if vocabulary.items == self.vocabulary.items:
            return type(self._encoder)(model, origin)
        types = [piece.type for piece in proto.pieces]
        del proto.pieces[:]
        for item in vocabulary.items:
            same = item.old_id >= 0 and _ROLES[types[item.old_id]] == item.role
            kind = types[item.old_id] if same else _TYPES[item.role]
            proto.pieces.add(piece=item.token, score=item.score, type=kind)
        spec = proto.trainer_spec
        moved = {item.old_id: i for i, item in enumerate(vocabulary.items) if item.old_id >= 0}
        for name in ("unk_id", "bos_id", "eos_id", "pad_id"):
            setattr(spec, name, moved.get(getattr(spec, name), -1))
        spec.vocab_size, spec.byte_fallback = len(vocabulary), vocabulary.byte_fallback
        # These are splits by the old tokens, which older versions check on loading.
        if hasattr(proto, "self_test_data"):
            proto.ClearField("self_test_data")
        content = base64.b64encode(proto.SerializeToString()).decode()
        return type(self._encoder)(replace(model, content=content), origin)


class TiktokenSource:
    def __init__(self, encoder: TiktokenEncoder) -> None:
        self._encoder, self._model, specials = encoder, encoder.model, encoder.specials.ids
        self._found = any_of(self._model.special_tokens if encoder.recognises_specials else ())
        items = [
            Item(t, "special" if i in specials else "byte" if len(t) == 1 else "learned", -i, i)
            for i, t in enumerate(encoder.token_strings)
        ]
        self.vocabulary = Bpe(items, byte_level=True, ignores_merges=True)

    def words(self, text: str) -> list[str]:
        try:
            pattern = regex.compile(self._model.pattern, regex.V1)
        except regex.error as error:
            raise VocabularyError(
                f"Only tiktoken can read this encoding's pattern: {first_line(error)}.",
                "Load it with the pattern in a syntax that Python reads.",
            ) from None
        found = (word[0] for part in self._found.split(text) for word in pattern.finditer(part))
        return [bytelevel.spell(word.encode()) for word in found if word]

    def built(self, vocabulary: Vocabulary, origin: Origin) -> Encoder:
        items = vocabulary.items
        moved = {item.old_id: i for i, item in enumerate(items)}
        # Several spellings may share an id.
        specials = {token: moved[i] for token, i in self._model.special_tokens.items()}
        specials |= {item.token: i for i, item in enumerate(items) if item.role == "special"}
        entries = ["" if item.role == "special" else item.token for item in items]
        while not entries[-1]:
            entries.pop()
        model = replace(self._model, entries=entries, special_tokens=specials)
        return type(self._encoder)(model, origin)
