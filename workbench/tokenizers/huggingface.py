"""A Hugging Face tokenizer as an Encoder. It needs the tokenizers library, but not transformers.

It runs a private copy of the backend with truncation and padding off. Those settings stick to a
shared backend, and would give threads each other's lengths.
"""

import json
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby
from typing import Any, Literal

import numpy as np
import tokenizers

from workbench.errors import SettingError, VocabularyError, first_line
from workbench.origin import Origin
from workbench.subword.published.pipeline import Pipeline
from workbench.subword.schemes.unicode import EXPORT_ESCAPE
from workbench.text import chat_template as conversation
from workbench.text.blocks import Block, checked_text
from workbench.tokenizers import bytelevel
from workbench.tokenizers.base import added_in, bytes_entry, text_entry
from workbench.tokenizers.compiled import Columns, CompiledAdapter
from workbench.tokenizers.excerpts import BpeTables
from workbench.tokenizers.pipelines import pipeline_of
from workbench.tokens import Entry, Ragged, Side, Specials, Template, check_vocabulary_size

_FALLBACK_BYTE = re.compile("<0x([0-9A-F]{2})>")
_BERT_ROLES = {"cls_token": "[CLS]", "sep_token": "[SEP]", "mask_token": "[MASK]"}
_USUAL_NAMES = {
    "pad_token": ("<pad>", "[PAD]", "<|pad|>"),
    "eos_token": ("<EOS>", "</s>", "<eos>", "<|endoftext|>", "<|end_of_text|>"),
    "sep_token": ("[SEP]",),
}
# transformers' clean_up_tokenization takes the spaces out of these, in this order.
_SPACED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
# In bytes. Looking for every token in a longer text takes as long as building the backend.
_LONGEST_FOR_EXCERPT = 2000
FORCED_CLEAN_UP = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"


@dataclass(frozen=True)
class HuggingFaceModel:
    # The text of a tokenizer.json.
    definition: str
    # transformers' names for special tokens, such as `pad_token`, with their strings.
    named_tokens: dict[str, str] = field(default_factory=dict)
    max_length: int | None = None
    chat_template: str | None = None
    recognise_specials: bool = True
    type: Literal["huggingface"] = "huggingface"
    padding_side: Side = field(default="right", metadata=added_in(2))
    truncation_side: Side = field(default="right", metadata=added_in(2))
    # The chat templates other than the default one, by name.
    named_templates: dict[str, str] = field(default_factory=dict, metadata=added_in(2))
    # Whether decoding takes out the space before punctuation.
    clean_up_spaces: bool = field(default=False, metadata=added_in(2, fingerprinted=False))
    # Keys of tokenizer_config.json that change no id, and are only kept to be exported.
    other_settings: dict[str, Any] = field(
        default_factory=dict, metadata=added_in(2, fingerprinted=False)
    )


# What `other_settings` may hold. Other keys could make transformers open a file on loading.
OTHER_SETTINGS = (
    "extra_special_tokens",
    "model_input_names",
    "clean_up_tokenization_spaces",
    "response_template",
    "chat_control_tokens",
    "sanitize_control_tokens",
)


class HuggingFaceEncoder(CompiledAdapter[HuggingFaceModel]):
    _strings: Sequence[str] = ()

    def __init__(
        self, model: HuggingFaceModel, origin: Origin | None = None, tables: BpeTables | None = None
    ) -> None:
        """With the `tables` of its definition, the whole backend is built only when needed."""
        super().__init__(model, origin)
        self._tables = tables
        self._excerpt: tuple[tokenizers.Tokenizer, set[int]] | None = None
        backend = self._built(tables.excerpt([]) if tables else model.definition)
        # It has every stage and every special token, but perhaps not the learned tokens.
        self._outline = backend
        self._added = backend.get_added_tokens_decoder()
        self._strings = tables.tokens if tables else self._read_strings()
        self._decoder = _state(backend.decoder)
        self._byte_level = "ByteLevel" in self._decoder + _state(backend.pre_tokenizer)
        self._specials = self._read_specials()
        self._post_processor = _state(backend.post_processor)
        # The post-processor would trim spaces from spans, though the tokens do hold them.
        backend.post_processor = None
        adds_space = '"add_prefix_space":true' in _state(backend.pre_tokenizer)
        normalises = _state(backend.normalizer) not in _NO_NORMALIZER
        keeps_bytes = self._byte_level or self._falls_back_without_loss()
        self.meant_lossless = keeps_bytes and not (
            adds_space or normalises or model.clean_up_spaces
        )
        spells_all = set(self.missing_bytes) <= set(bytelevel.NEVER_IN_UTF8)
        self.lossless = self.meant_lossless and spells_all

    @property
    def missing_bytes(self) -> bytes:
        known = self._outline.token_to_id
        if self._byte_level:
            spelled = enumerate(bytelevel.spell(bytes(range(256))))
            return bytes(byte for byte, token in spelled if known(token) is None)
        if "ByteFallback" not in self._decoder:
            return b""
        absent = [byte for byte in range(256) if known(f"<0x{byte:02X}>") is None]
        # An ASCII character that has a token never falls back.
        own = {b: "▁" if b == 32 and "▁" in self._decoder else chr(b) for b in range(128)}
        return bytes(byte for byte in absent if byte not in own or known(own[byte]) is None)

    @property
    def template_ids(self) -> list[tuple[str, list[int]]]:
        found, stages = [], [json.loads(self._post_processor or "{}")]
        for stage in stages:
            stages += stage.get("processors", ())
            found += [(stage[key][0], stage[key][1:]) for key in ("cls", "sep") if key in stage]
            for special in stage.get("special_tokens", {}).values():
                spelled = special["tokens"]
                found.append((spelled[0] if len(spelled) == 1 else special["id"], special["ids"]))
        return found

    @property
    def specials(self) -> Specials:
        return self._specials

    @property
    def chat_templates(self) -> dict[str, str]:
        default = {"default": self.model.chat_template} if self.model.chat_template else {}
        return default | self.model.named_templates

    @property
    def added_tokens(self) -> dict[str, int]:
        """The tokens that are found in a text before it is split, special or not."""
        return {token.content: token_id for token_id, token in self._added.items()}

    @property
    def backend_finds_specials(self) -> bool:
        return self.recognises_specials

    def hugging_face_backend(self) -> tokenizers.Tokenizer:
        """Its definition as we run it: with no truncation, padding or dropout."""
        return _backend_of(self.model.definition)

    def declared_config(self) -> dict[str, Any]:
        """The settings that its files declare, as keys of a tokenizer_config.json."""
        model = self.model
        config: dict[str, Any] = {
            "padding_side": model.padding_side,
            "truncation_side": model.truncation_side,
            "clean_up_tokenization_spaces": model.clean_up_spaces,
            "model_input_names": usual_input_names(self.specials),
            **model.named_tokens,
            **{k: deepcopy(v) for k, v in model.other_settings.items() if k in OTHER_SETTINGS},
        }
        if not model.named_tokens:
            marked = {self._strings[i] for i in self.specials.ids}
            config |= {role: token for role, token in _BERT_ROLES.items() if token in marked}
        if model.clean_up_spaces and isinstance(self._outline.model, tokenizers.models.BPE):
            config[FORCED_CLEAN_UP] = True
        if model.max_length is not None:
            config["model_max_length"] = model.max_length
        if model.named_templates:
            config["chat_template"] = [
                {"name": name, "template": template}
                for name, template in self.chat_templates.items()
            ]
        elif model.chat_template:
            config["chat_template"] = model.chat_template
        return config

    def as_chat(self, text: str) -> str:
        """The text as a user's message in the model's chat template, ready for the reply."""
        message = {"role": "user", "content": checked_text(text)}
        return self.render_chat([message], add_generation_prompt=True)

    def render_chat(self, messages: conversation.Messages, **options: Any) -> str:
        named = self.model.named_tokens
        return conversation.render_chat(self.chat_templates, named, messages, options, _rendered)

    def running_definition(self) -> str:
        """Its tokenizer.json as the library holds it: in the current form, with exact scores."""
        return str(self._backend.to_str())

    def document(self) -> dict[str, Any]:
        """Its tokenizer.json in the current form, with the settings that we turn off."""
        document: dict[str, Any] = json.loads(self.running_definition())
        declared = self._tables.outline if self._tables else json.loads(self.model.definition)
        document |= {key: declared.get(key) for key in ("padding", "truncation")}
        if dropout := declared["model"].get("dropout"):
            document["model"]["dropout"] = dropout
        return document | {"post_processor": json.loads(self._post_processor or "null")}

    def pre_tokens(self, text: str) -> list[str]:
        """The text normalized and cut into words, with no regard for added tokens."""
        normalizer, pre_tokenizer = self._outline.normalizer, self._outline.pre_tokenizer
        if text and normalizer:
            text = normalizer.normalize_str(text)
        if text and pre_tokenizer:
            return [word for word, _ in pre_tokenizer.pre_tokenize_str(text) if word]
        return [text] if text else []

    def _built(self, definition: str) -> tokenizers.Tokenizer:
        try:
            backend = _backend_of(definition)
        except BaseException as error:
            raise refusal(error, self.origin.source or "The tokenizer") from None
        backend.encode_special_tokens = not self.model.recognise_specials
        return backend

    @cached_property
    def _backend(self) -> tokenizers.Tokenizer:
        if self._tables is None:
            return self._outline
        backend = self._built(self.model.definition)
        backend.post_processor = None
        return backend

    def _backend_for(self, block: Block) -> tokenizers.Tokenizer:
        """The first short text gets an excerpt. A caller with a second may have many more."""
        tables, is_short = self._tables, len(block.packed) <= _LONGEST_FOR_EXCERPT
        if tables is None or not is_short or self._excerpt or "_backend" in vars(self):
            return self._backend
        rows = self._run(self._outline.encode_batch_fast, block)
        ids = tables.ids_within("".join(tables.tokens[i] for row in rows for i in row.ids))
        # An excerpt's model holds the added tokens too, and could match one as a whole word.
        if self._outline.model.ignore_merges and not self._added.keys().isdisjoint(ids):
            return self._backend
        backend = self._built(tables.excerpt(ids))
        backend.post_processor = None
        self._excerpt = backend, set(ids)
        return backend

    def _read_strings(self) -> list[str]:
        count = self._outline.get_vocab_size(with_added_tokens=True)
        check_vocabulary_size(count, self.origin.source or "The tokenizer")
        strings: list[Any] = list(map(self._outline.id_to_token, range(count)))
        if None not in strings:
            # The library gives an added token as its normalizer leaves it.
            for token_id, added in self._added.items():
                strings[token_id] = added.content
            return strings
        ids = self._backend.get_vocab(with_added_tokens=True)
        size = max(ids.values(), default=-1) + 1
        check_vocabulary_size(size, self.origin.source or "The tokenizer")
        strings = [""] * size
        for token, token_id in ids.items():
            strings[token_id] = token
        # If a token is listed twice, the mapping keeps only one of its ids.
        return [token or self._backend.id_to_token(i) or "" for i, token in enumerate(strings)]

    def _pipeline(self) -> Pipeline:
        return pipeline_of(self._backend)

    def _by_library(self, block: Block, with_spans: bool) -> Columns:
        backend = self._backend_for(block)
        method = backend.encode_batch if with_spans else backend.encode_batch_fast
        encodings = self._run(method, block)
        rows = Ragged.from_rows([encoding.ids for encoding in encodings])
        if not with_spans:
            return rows, []
        pairs = chain.from_iterable(encoding.offsets for encoding in encodings)
        spans = np.fromiter(chain.from_iterable(pairs), np.int32, 2 * len(rows.ids))
        return rows, [spans[0::2].copy(), spans[1::2].copy()]

    def _run(self, method: Any, block: Block) -> list[Any]:
        try:
            return list(method(list(block.texts), add_special_tokens=False))
        except BaseException as error:
            raise refusal(error, self.origin.source or "The tokenizer") from None

    def _decode(self, ids: list[int]) -> str:
        excerpt = self._excerpt
        backend = excerpt[0] if excerpt and excerpt[1].issuperset(ids) else self._backend
        text = str(backend.decode(ids, skip_special_tokens=False))
        for spaced in _SPACED if self.model.clean_up_spaces else ():
            text = text.replace(spaced, spaced.strip())
        return text

    def _entry(self, id: int) -> Entry:
        token = self._strings[id]
        if id in self._added:
            return text_entry(token)
        prefix, suffix = self.affixes
        token = token.removeprefix(prefix).removesuffix(suffix) or token
        if self._byte_level:
            return bytes_entry(bytelevel.bytes_of(token))
        if "ByteFallback" in self._decoder and (byte := _FALLBACK_BYTE.fullmatch(token)):
            return bytes_entry(bytes.fromhex(byte[1]))
        if EXPORT_ESCAPE in self._decoder:
            # In our own export, ▁ ends a word and is no space.
            return Entry(self._backend.decode([id]), "text")
        return text_entry(token.replace("▁", " ") if "▁" in self._decoder else token)

    @cached_property
    def affixes(self) -> tuple[str, str]:
        model = self._outline.model
        prefix = getattr(model, "continuing_subword_prefix", None)
        return prefix or "", getattr(model, "end_of_word_suffix", None) or ""

    def _falls_back_without_loss(self) -> bool:
        """True for our unigram with bytes. Others write a space as ▁, and so lose a real ▁."""
        return (
            self._decoder == _ONLY_BYTE_FALLBACK
            and self._specials.unknown is None
            and "Removed" not in _state(self._outline.pre_tokenizer)
            and isinstance(self._outline.model, tokenizers.models.Unigram)
        )

    def _read_specials(self) -> Specials:
        marked = {token.content for token in self._added.values() if token.special}
        named = self.model.named_tokens or usual_roles(marked)
        ids = {role: self._outline.token_to_id(token) for role, token in named.items()}
        unknown = self._unknown_id()
        # GPT-2 names its end token as the unknown one, but no text is unknown to it.
        if unknown is None and "unk" in named.get("unk_token", "").lower():
            unknown = ids["unk_token"]
        single, pair = self._template(texts=1), self._template(texts=2)
        every = {*map(self._outline.token_to_id, marked), *ids.values(), unknown}
        every |= {*pair.before, *pair.between, *pair.after, *single.before, *single.after}
        return Specials(
            pad=ids.get("pad_token"),
            end=ids.get("eos_token", ids.get("sep_token")),
            unknown=unknown,
            ids=frozenset(token_id for token_id in every if token_id is not None),
            single=single,
            pair=pair,
            max_length=self.model.max_length,
            padding_side=self.model.padding_side,
            truncation_side=self.model.truncation_side,
        )

    def _unknown_id(self) -> int | None:
        model = self._outline.model
        if isinstance(model, tokenizers.models.Unigram):
            found = re.search(r'"unk_id":\s*(\d+)', self.model.definition)
            # Our unigram with bytes has no unknown token, and names a byte in its place.
            is_byte = found and self._backend.id_to_token(int(found[1])) == "<0xFF>"
            return int(found[1]) if found and not is_byte else None
        token = getattr(model, "unk_token", None)
        return self._outline.token_to_id(token) if token else None

    def _template(self, texts: int) -> Template:
        """Run the post-processor on dummy texts, to see what it puts around them."""
        marker = self.vocab_size
        probe = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": marker}, unk_token="a"))
        probe.post_processor = self._outline.post_processor
        result = probe.encode("a", "a" if texts == 2 else None)
        stretches: list[list[int]] = [[]]
        for is_text, run in groupby(result.ids, marker.__eq__):
            if is_text:
                stretches += [[] for _ in run]
            else:
                stretches[-1] += run
        between = stretches[1] if texts == 2 else []
        type_ids = tuple(result.type_ids) if any(result.type_ids) else ()
        return Template(tuple(stretches[0]), tuple(between), tuple(stretches[-1]), type_ids)


_ONLY_BYTE_FALLBACK = '{"type":"Sequence","decoders":[{"type":"ByteFallback"},{"type":"Fuse"}]}'
_NO_NORMALIZER = ("", json.dumps({"type": "Sequence", "normalizers": []}, separators=(",", ":")))


def _backend_of(definition: str) -> tokenizers.Tokenizer:
    backend: tokenizers.Tokenizer = tokenizers.Tokenizer.from_str(definition)
    backend.no_truncation()
    backend.no_padding()
    if getattr(backend.model, "dropout", None):
        backend.model.dropout = None
    return backend


def usual_roles(specials: set[str]) -> dict[str, str]:
    """The pad and end tokens, guessed from their spelling, for files that do not name them."""
    return {
        role: token
        for role, usual in _USUAL_NAMES.items()
        for token in reversed(usual)
        if token in specials
    }


def usual_input_names(specials: Specials) -> list[str]:
    """Models take type ids when, as BERT does, they also put a separator between a pair."""
    typed = specials.pair.type_ids and specials.pair.between
    return ["input_ids", *(["token_type_ids"] if typed else []), "attention_mask"]


def refusal(error: BaseException, name: str) -> BaseException:
    """tokenizers raises a bare Exception for bad input, and a BaseException when Rust panics."""
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return error
    return VocabularyError(
        f"{name!r} is broken: {first_line(error)}.", "Download or export it again."
    )


def _rendered(template: str, messages: list[dict[str, Any]], **variables: Any) -> str:
    if all(isinstance(tool, dict) for tool in variables.get("tools") or ()):
        return conversation.render_in_sandbox(template, messages, **variables)
    # transformers makes schemas of Python functions.
    from transformers.utils.chat_template_utils import render_jinja_template

    try:
        rendered, _ = render_jinja_template([messages], chat_template=template, **variables)
    except Exception as error:
        raise SettingError(
            f"The chat template does not render this conversation: {first_line(error)}.",
            "Change the messages, or correct the template.",
        ) from None
    return str(rendered[0])


def _state(component: Any) -> str:
    return "" if component is None else str(component.__getstate__().decode())
