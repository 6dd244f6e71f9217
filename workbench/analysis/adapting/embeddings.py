"""What an entry costs a published model, from the config that came with its tokenizer."""

import json
from dataclasses import dataclass

from workbench.adapters.hub import cached_snapshot
from workbench.tokens import Encoder

# ALBERT and ELECTRA embed in fewer dimensions than their layers have, so theirs comes first.
_WIDTHS = ("embedding_size", "word_embed_proj_dim", "hidden_size", "n_embd", "d_model", "dim")


@dataclass(frozen=True)
class EmbeddingShape:
    width: int
    # Whether the output layer shares the input's matrix.
    tied: bool = True

    @property
    def parameters_per_entry(self) -> int:
        return self.width * (1 if self.tied else 2)


def embedding_shape(encoder: Encoder) -> EmbeddingShape | None:
    """None unless its model's config is in the cache. Nothing is fetched."""
    origin = encoder.origin
    folder = cached_snapshot(origin.source, origin.revision) if origin.revision else None
    if folder is None:
        return None
    try:
        config = json.loads((folder / "config.json").read_bytes())
        config |= config.get("text_config") or {}
    except (OSError, ValueError, TypeError, AttributeError):
        return None
    widths = [config[key] for key in _WIDTHS if type(config.get(key)) is int and config[key] > 0]
    tied = config.get("tie_word_embeddings") is not False
    return EmbeddingShape(widths[0], tied) if widths else None
