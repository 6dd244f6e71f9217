"""ByT5, which has no vocabulary: a byte's id is its value plus 3.

transformers serves it only in Python, with no spans. As a byte-level model with no merges it has
the same ids, and is saved, explained and exported like any other.
"""

import re
from collections.abc import Mapping
from typing import Any

PUBLISHED = re.compile(r"google/byt5-(small|base|large|xl|xxl)")
_NAMED = re.compile(rb'"tokenizer_class"\s*:\s*"ByT5Tokenizer"')
_FIRST_BYTE = 3


def is_named_in(files: Mapping[str, bytes]) -> bool:
    """Whether a model's settings name its class. Zero bytes are those of UTF-16 and UTF-32."""
    configs = (files.get(name, b"") for name in ("tokenizer_config.json", "config.json"))
    naming = [c for config in configs if b'"tokenizer_class"' in (c := config.replace(b"\0", b""))]
    return bool(naming and _NAMED.search(naming[0]))


def backend_of(auto: Any) -> Any:
    """The tokenizers library's equal of a ByT5Tokenizer, or None for any other class."""
    if type(auto).__name__ != "ByT5Tokenizer":
        return None
    from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors

    from workbench.adapters.bytelevel import spell

    added = dict(sorted(auto.added_tokens_decoder.items()))
    ids = {spell(bytes([byte])): byte + _FIRST_BYTE for byte in range(256)}
    backend = Tokenizer(models.BPE(ids | {token.content: i for i, token in added.items()}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.decoder = decoders.ByteLevel()
    for own in added.values():
        # One pass then finds them all, as in Python.
        token = AddedToken(**own.__getstate__() | {"normalized": False})
        special = token.special or token.content in auto.all_special_tokens
        (backend.add_special_tokens if special else backend.add_tokens)([token])
    end = {"id": "end", "ids": [auto.eos_token_id], "tokens": [auto.eos_token]}
    backend.post_processor = processors.TemplateProcessing("$A end", "$A end $B end", [end])
    return backend
