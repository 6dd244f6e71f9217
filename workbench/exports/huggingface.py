"""A folder that transformers' AutoTokenizer loads with no custom code."""

import json
import os
from pathlib import Path
from typing import Any

from workbench.adapters.huggingface import HuggingFaceEncoder
from workbench.errors import VocabularyError, notify
from workbench.exports.backend import Backend, backend_of
from workbench.exports.draft import Draft, Encode, Request
from workbench.tokens import Encoder


def draft(request: Request) -> Draft:
    backend = backend_of(request)
    config = _config(backend, request.base)
    files = {
        "tokenizer.json": backend.tokenizer.to_str().encode(),
        "tokenizer_config.json": json.dumps(config, indent=2).encode(),
    }

    def load(folder: Path) -> Encode:
        os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
        from transformers import AutoTokenizer

        auto = AutoTokenizer.from_pretrained(
            str(folder), local_files_only=True, trust_remote_code=False
        )
        _check_settings(auto, backend)
        return lambda text: list(auto.encode(text, add_special_tokens=False, verbose=False))

    return Draft(files, "AutoTokenizer", load, backend.reference, backend.left_out, backend.unknown)


def _config(backend: Backend, base: Encoder) -> dict[str, Any]:
    specials = base.specials
    config: dict[str, Any] = {
        # transformers 4 and 5 both take this name to mean "use tokenizer.json as it is".
        "tokenizer_class": "PreTrainedTokenizerFast",
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": not backend.finds_specials,
        "model_input_names": ["input_ids", "attention_mask"],
    }
    if specials.pair.type_ids:
        config["model_input_names"].insert(1, "token_type_ids")
    if specials.max_length is not None:
        config["model_max_length"] = specials.max_length
    if isinstance(base, HuggingFaceEncoder):
        config |= base.model.named_tokens
        if base.model.chat_template:
            config["chat_template"] = base.model.chat_template
    unknown = backend.unknown.id if backend.unknown else specials.unknown
    roles = {"pad_token": _pad_id(base), "eos_token": specials.end, "unk_token": unknown}
    config |= {role: backend.tokenizer.id_to_token(i) for role, i in roles.items() if i is not None}
    if specials.pad is None and specials.end is not None:
        notify(f"This tokenizer has no pad token, so the export pads with id {specials.end}.")
    backend.left_out += [
        f"The {name} token, as this tokenizer has none."
        for role, name in (("pad_token", "pad"), ("eos_token", "end"))
        if role not in config
    ]
    return config


def _pad_id(encoder: Encoder) -> int | None:
    specials = encoder.specials
    return specials.end if specials.pad is None else specials.pad


def _check_settings(auto: Any, backend: Backend) -> None:
    specials = backend.reference.specials
    around = [*specials.single.before, *specials.single.after]
    settings = {
        "pad id": (auto.pad_token_id, _pad_id(backend.reference)),
        "end id": (auto.eos_token_id, specials.end),
        "ids round a text": (auto.encode(""), around),
        "size": (len(auto), backend.tokenizer.get_vocab_size()),
    }
    for name, (theirs, ours) in settings.items():
        if theirs != ours:
            raise VocabularyError(
                f"The export failed its check: AutoTokenizer gives {theirs} as the {name}, and "
                f"not {ours}. Export to an empty folder, or as native."
            )
