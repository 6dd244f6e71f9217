"""Where a model's files disagree about an id. Only the files that are at hand are read."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

GENERATION = "generation_config.json"
_ROLES = ("bos_token", "eos_token", "pad_token", "unk_token", "sep_token", "mask_token")
_MOST = 12


def disagreements(
    folder: Path, tokens: Sequence[str], named_tokens: Mapping[str, str]
) -> tuple[str, ...]:
    """A clause for each. `tokens` and `named_tokens` are the tokenizer's, as it was loaded."""
    ids = {token: i for i, token in enumerate(tokens)}
    configs = {name: _read(folder / name) for name in ("config.json", GENERATION)}
    found = [
        clause
        for role in _ROLES
        for clause in _of_role(role, configs, tokens, ids.get(named_tokens.get(role, "\0")))
    ]
    size = configs["config.json"].get("vocab_size")
    # Spare rows are usual. A model of two vocabularies gives the size of only one.
    if type(size) is int and 0 < size < len(tokens):
        found.append(
            f"config.json gives a vocab_size of {size:,}, but the tokenizer has {len(tokens):,} ids"
        )
    return tuple([*found, *_of_tokenizer_files(folder, ids)][:_MOST])


def _of_role(
    role: str, configs: Mapping[str, Mapping[str, Any]], tokens: Sequence[str], own: int | None
) -> Iterator[str]:
    def shown(ids: Sequence[int]) -> str:
        names = (repr(tokens[i][:30]) if i < len(tokens) else "no entry" for i in ids[:4])
        return " or ".join(f"{i} ({name})" for i, name in zip(ids, names, strict=False))

    witness, expected = "the tokenizer has", [] if own is None else [own]
    for file, config in configs.items():
        value = config.get(f"{role}_id")
        # A list names several ways to end. Null and -1 stand for none.
        listed = value if isinstance(value, list) else [value]
        if not (given := [i for i in listed if type(i) is int and i >= 0]):
            continue
        if expected and set(expected).isdisjoint(given):
            yield f"{file} gives {role}_id {shown(given)}, but {witness} {shown(expected)}"
        elif beyond := [i for i in given if i >= len(tokens)]:
            yield f"{file} gives {role}_id {beyond[0]}, which no entry has"
        elif not expected:
            witness, expected = f"{file} gives", given


def _of_tokenizer_files(folder: Path, ids: Mapping[str, int]) -> Iterator[str]:
    settings, roles, added = (
        _read(folder / f"{name}.json")
        for name in ("tokenizer_config", "special_tokens_map", "added_tokens")
    )
    listed = [("added_tokens.json", token, str(i)) for token, i in added.items()]
    if isinstance(decoder := settings.get("added_tokens_decoder"), dict):
        listed += [("tokenizer_config.json", _content(token), i) for i, token in decoder.items()]
    for file, token, given in listed:
        if token in ids and str(ids[token]) != given:
            yield f"{file} gives {token[:30]!r} the id {given:.12}, but it loads as {ids[token]}"
    for role in _ROLES:
        one, other = _content(settings.get(role)), _content(roles.get(role))
        if one and other and one != other:
            yield (
                f"the {role} is {one[:30]!r} in tokenizer_config.json, but {other[:30]!r} in "
                "special_tokens_map.json"
            )


def _content(token: object) -> str:
    content = token.get("content") if isinstance(token, dict) else token
    return content if isinstance(content, str) else ""


def _read(path: Path) -> dict[str, Any]:
    """Loading refuses the broken files that it needs, and does without the others."""
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(document := json.loads(path.read_bytes()), dict):
            return document
    return {}
