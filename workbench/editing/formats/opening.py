"""Which tokenizers have a BPE, WordPiece or Unigram model that can be taken out."""

import re
from collections.abc import Callable
from typing import Any

from workbench.adapters.layers import innermost
from workbench.editing.formats.source import Source
from workbench.tokens import Encoder

_WORD_LEVEL = re.compile(r'"type":\s*"WordLevel"')


def opener(encoder: Encoder) -> Callable[[], Source] | None:
    """Cheap to ask, and imports only the library that the tokenizer already runs on."""
    base: Any = innermost(encoder)
    kind = getattr(getattr(base, "model", None), "type", None)
    if kind == "huggingface" and not _WORD_LEVEL.search(base.model.definition):
        from workbench.editing.formats.huggingface import HuggingFaceSource

        return lambda: HuggingFaceSource(base)
    if kind == "sentencepiece" and base.algorithm in ("UNIGRAM", "BPE"):
        from workbench.editing.formats.sentencepiece import SentencePieceSource

        return lambda: SentencePieceSource(base)
    if kind == "tiktoken":
        from workbench.editing.formats.tiktoken import TiktokenSource

        return lambda: TiktokenSource(base)
    return None
