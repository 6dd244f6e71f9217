"""The native file: one versioned JSON document that holds everything about a vocabulary."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from workbench.errors import VocabularyError
from workbench.origin import Origin
from workbench.subword.tokenizer import Tokenizer
from workbench.tokens import Encoder

FORMAT = "tokenizer-workbench"
VERSION = 1


class _SubwordModel(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    type: str
    entries: list[str]
    reserved: int
    recognise_specials: bool


class _Document(BaseModel):
    fingerprint: str
    model: _SubwordModel
    origin: Origin


def dumps(encoder: Encoder) -> bytes:
    if not isinstance(encoder, Tokenizer):
        raise VocabularyError(
            f"A {type(encoder).__name__} cannot be saved. Give what train or load returned."
        )
    document = {
        "format": FORMAT,
        "version": VERSION,
        "fingerprint": encoder.fingerprint,
        "model": {
            "type": "subword",
            "entries": encoder.token_strings,
            "reserved": len(encoder.reserved_tokens),
            "recognise_specials": encoder.recognises_specials,
        },
        "origin": asdict(encoder.origin),
    }
    # A file name that is not UTF-8 brings lone surrogates, which only a "?" can stand for.
    return (json.dumps(document, ensure_ascii=False) + "\n").encode(errors="replace")


def loads(content: bytes, name: str) -> Encoder:
    raw = _parsed(content, name)
    try:
        document = _Document.model_validate(raw)
    except ValidationError as error:
        fault = error.errors()[0]
        raise _damaged(name, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    model = document.model
    encoder = Tokenizer(
        model.entries,
        reserved=model.reserved,
        origin=document.origin,
        recognise_specials=model.recognise_specials,
    )
    if encoder.fingerprint != document.fingerprint:
        raise _damaged(name, "its entries do not match its fingerprint")
    if len(document.origin.counts) not in (0, encoder.vocab_size):
        raise _damaged(name, "its counts do not match its entries")
    return encoder


def _parsed(content: bytes, name: str) -> dict[str, Any]:
    try:
        raw = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise _damaged(name, f"it is not whole JSON: {error}") from None
    if not isinstance(raw, dict) or raw.get("format") != FORMAT:
        raise VocabularyError(
            f"{name!r} is JSON, but not a vocabulary of this workbench. "
            "Give a .json file that it saved, or a .subwords file."
        )
    version = raw.get("version")
    if not isinstance(version, int) or version < 1:
        raise _damaged(name, f"its version is {version!r:.20}")
    if version > VERSION:
        raise VocabularyError(
            f"{name!r} has format version {version}, and this workbench reads up to {VERSION}. "
            "Upgrade the workbench to open it."
        )
    return raw


def _damaged(name: str, cause: str) -> VocabularyError:
    return VocabularyError(
        f"{name!r} is damaged ({cause}). Restore it from a copy, or train again."
    )
