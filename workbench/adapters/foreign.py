"""Copies of tokenizers that belong to a caller, who may change them between calls."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from workbench.adapters.bare_files import from_tokenizer_json
from workbench.adapters.huggingface import HuggingFaceEncoder
from workbench.adapters.pretrained import definition_of, from_transformers, settings_of

_MODEL_SETTINGS = (
    "unk_token",
    "continuing_subword_prefix",
    "end_of_word_suffix",
    "max_input_chars_per_word",
    "fuse_unk",
    "byte_fallback",
    "ignore_merges",
)
# A larger model takes tens of milliseconds to write out, far longer than a batch takes to encode.
_MOST_COMPARED_WHOLE = 5000
_SAMPLED_ENTRIES = 256
_copies: WeakKeyDictionary[Any, tuple[object, HuggingFaceEncoder]] = WeakKeyDictionary()


def copy_of_transformers(auto: Any) -> HuggingFaceEncoder:
    """Copying takes a while, so it is done again only when the tokenizer has changed."""
    try:
        state = settings_of(auto), _backend_state(auto.backend_tokenizer)
    except Exception:
        # It has no backend, or a part written in Python. Copying names the cause.
        return from_transformers(auto)
    known = _copies.get(auto)
    if known is None or known[0] != state:
        known = _copies[auto] = state, from_transformers(auto)
    return known[1]


def copy_of_backend(backend: Any) -> HuggingFaceEncoder:
    return _from_definition(definition_of(backend), not backend.encode_special_tokens)


@lru_cache(maxsize=4)
def _from_definition(definition: str, recognise_specials: bool) -> HuggingFaceEncoder:
    encoder = from_tokenizer_json(json.loads(definition), "Tokenizer")
    if recognise_specials:
        return encoder
    return HuggingFaceEncoder(replace(encoder.model, recognise_specials=False), encoder.origin)


def _backend_state(backend: Any) -> object:
    """All but padding and truncation, which transformers sets afresh on every call."""
    parts = backend.normalizer, backend.pre_tokenizer, backend.post_processor, backend.decoder
    return (
        [None if part is None else part.__getstate__() for part in parts],
        {i: token.__getstate__() for i, token in backend.get_added_tokens_decoder().items()},
        _model_state(backend.model, backend.get_vocab_size(with_added_tokens=False)),
    )


def _model_state(model: Any, size: int) -> object:
    """Entries cannot be edited in place, so a sample is only there to show a replaced model."""
    if size <= _MOST_COMPARED_WHOLE:
        return model.__getstate__()
    ids = range(size - 1, -1, -(size // _SAMPLED_ENTRIES))
    entries = [model.id_to_token(i) or "" for i in ids]
    splits = [[token.id for token in model.tokenize(entry)] for entry in entries]
    settings = [getattr(model, name, None) for name in _MODEL_SETTINGS]
    return type(model), size, settings, entries, splits
