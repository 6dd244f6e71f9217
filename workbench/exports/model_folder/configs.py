"""The sizes and ids in config.json and generation_config.json, after the rows have moved."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from workbench.errors import ModelError, notify
from workbench.weights.embeddings import text_setting

# From an old id to the new one, or None if its entry is gone.
NewId = Callable[[int], int | None]

_SIZE = re.compile(r"(\w+_)?vocab_size(_per_layer_input)?|n_vocab|n_words")
_NEEDED = re.compile(
    r"\w*token_(ids?|index|indices)|(pad|padding|bos|eos|unk|mask|sep|cls)_(id|idx|index)"
    r"|(lang|task)_to_id|force_words_ids"
)
# What cannot be produced any more need not be forbidden.
_DISPENSABLE = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids")
# Lists of pairs, with the place of the ids in each pair.
_PAIRS = {"forced_decoder_ids": 1, "sequence_bias": 0}
# These count positions from the pad id, in a learned table.
_POSITIONS_AFTER_PAD = re.compile(
    r"(xlm-)?roberta.*|camembert|longformer|data2vec-text|xmod|ibert|luke|layoutlmv3|markuplm|lilt"
)
# These do so with no table to move, or with the pad id written into their code.
_FIXED_PAD = ("mpnet", "m2m_100", "nllb-moe", "xglm", "fsmt", "speech_to_text", "esm")


class _GoneError(Exception):
    """Its argument is an id whose entry was removed."""


def ids_named(config: Mapping[str, Any], rows: int) -> set[int]:
    found: set[int] = set()

    def note(old: int) -> int:
        found.add(old)
        return old

    rewritten(config, rows, rows, note)
    return found


def rewritten(config: Mapping[str, Any], rows: int, new_rows: int, new_id: NewId) -> dict[str, Any]:
    def moved(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(moved, value))
        if isinstance(value, dict):
            return {key: moved(each) for key, each in value.items()}
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        # -1, null and ids beyond the rows stand for no entry.
        if type(value) is not int or not 0 <= value < rows:
            return value
        if (new := new_id(value)) is None:
            raise _GoneError(value)
        return new

    def surviving(key: str, items: list[Any], move: Callable[[Any], Any]) -> list[Any] | None:
        kept = []
        for item in items:
            try:
                kept.append(move(item))
            except _GoneError:
                notify(f"Parts of the model's {key} named removed entries, and were left out.")
        # transformers refuses some of these lists if they are empty.
        return kept or None if items else items

    def pair_moved(pair: Any, place: int) -> Any:
        if not isinstance(pair, list):
            return pair
        return [moved(part) if i == place else part for i, part in enumerate(pair)]

    def setting(key: str, value: Any) -> Any:
        if _SIZE.fullmatch(key) and key != "type_vocab_size":
            return new_rows if value == rows else value
        if _NEEDED.fullmatch(key):
            return moved(value)
        if isinstance(value, list) and key in _DISPENSABLE:
            return surviving(key, value, moved)
        if isinstance(value, list) and key == "sequence_bias":
            return surviving(key, value, lambda pair: pair_moved(pair, _PAIRS[key]))
        if isinstance(value, list) and key in _PAIRS:
            return [pair_moved(pair, _PAIRS[key]) for pair in value]
        # A part with a vocabulary of another size, such as one of sounds, has ids of its own.
        if isinstance(value, dict) and value.get("vocab_size", rows) == rows:
            return rewritten(value, rows, new_rows, new_id)
        return value

    result = {}
    for key, value in config.items():
        try:
            result[key] = setting(key, value)
        except _GoneError as gone:
            raise ModelError(
                f"The model's {key} is id {gone.args[0]}, and this tokenizer has lost that entry.",
                "Edit the model's own tokenizer again, and keep it.",
            ) from None
    return result


def with_pad(config: dict[str, Any], pad: int, model_type: object) -> dict[str, Any]:
    """For a new pad token. A model that counts positions from the pad id keeps that id."""
    if model_type in _FIXED_PAD or _POSITIONS_AFTER_PAD.fullmatch(str(model_type)):
        notify("This model counts positions from its old pad id, so its config keeps that one.")
        return config
    return config | {"pad_token_id": pad}


def position_shift(config: Mapping[str, Any], new_config: Mapping[str, Any]) -> int:
    """How far the rows of positions must move, in a model that counts them from the pad id."""
    old, new = (text_setting(each, "pad_token_id") for each in (config, new_config))
    kind = str(config.get("model_type"))
    if old == new or not (isinstance(old, int) and isinstance(new, int)):
        return 0
    if kind in _FIXED_PAD:
        raise ModelError(
            f"The edit moves the pad token from id {old} to {new}, and a {kind} model counts "
            "positions from that id.",
            "Keep every entry before the pad token.",
        )
    return new - old if _POSITIONS_AFTER_PAD.fullmatch(kind) else 0
