"""`wb.explain`: replay a tokenizer on a text, and check the replay against its real ids."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from workbench.adapters.base import Adapter
from workbench.adapters.commands import Commanded
from workbench.adapters.layers import Stepped, innermost, steps_of
from workbench.catalog.capabilities import GreedyVocabulary
from workbench.catalog.loading import as_encoder
from workbench.errors import notify
from workbench.explaining import other_kinds
from workbench.explaining.pipeline import Pipeline
from workbench.explaining.records import (
    Derivation,
    Explanation,
    Part,
    Stage,
    Token,
    Word,
    single,
)
from workbench.text.blocks import checked_text
from workbench.text.steps import run_steps
from workbench.tokens import Encoder, Piece

_MOST_KEPT = 8
# By fingerprint, with the one last used at the end.
_pipelines: dict[str, Pipeline] = {}
_building = threading.Lock()


def explain(enc: Encoder, text: str) -> Explanation:
    """Each stage from a text to its ids. It prints as text, and draws itself in a notebook."""
    encoder, text = as_encoder(enc), checked_text(text)
    stages = pipeline_of(innermost(encoder))
    prepared = encoder.prepare(text)
    found = Explanation(
        text,
        tuple(_steps(encoder, text, prepared)),
        Stage(stages.normalizer, stages.normalize(prepared)),
        stages.pre_tokenizer,
        stages.model,
        tuple(_through_layers(encoder, text)),
        *added_around(encoder),
    )
    if not found.replayed:
        notify("The replay did not reach this tokenizer's ids, so they are shown without steps.")
    return found


def added_around(encoder: Encoder) -> tuple[tuple[Token, ...], tuple[Token, ...]]:
    template = encoder.specials.single
    before, after = (
        tuple(Token(i, encoder.entry(i).text) for i in ids)
        for ids in (template.before, template.after)
    )
    return before, after


def words_of(base: Encoder, text: str) -> list[Word]:
    """The words of a tokenizer with no layers. Their ids are always its real ones."""
    pieces = base.split(text)
    derived = list(pipeline_of(base).derive(text))
    if [part.id for each in derived for part in each.parts] != [piece.id for piece in pieces]:
        derived = [_as_given(base, piece, text) for piece in pieces]
    words, at, end = [], 0, 0
    for derivation in derived:
        own = pieces[at : at + len(derivation.parts)]
        at += len(own)
        # A word of which the model has no character gets no piece.
        start, end = (own[0].start, max(piece.end for piece in own)) if own else (end, end)
        words.append(Word(text[start:end], start, end, derivation))
    return words


def pipeline_of(base: Encoder) -> Pipeline:
    with _building:
        found = _pipelines.pop(base.fingerprint, None) or _built(base)
        _pipelines[base.fingerprint] = found
        if len(_pipelines) > _MOST_KEPT:
            del _pipelines[next(iter(_pipelines))]
        return found


def _built(base: Any) -> Pipeline:
    match base.model.type if isinstance(base, Adapter) else None:
        case "huggingface":
            from workbench.explaining import huggingface

            return huggingface.pipeline(base)
        case "sentencepiece":
            from workbench.explaining import sentencepiece

            return sentencepiece.pipeline(base)
        case "tiktoken":
            return other_kinds.of_tiktoken(base)
        case "tfds":
            return other_kinds.of_tfds(base)
        case "words":
            return other_kinds.of_words(base)
    if isinstance(base, GreedyVocabulary):
        return other_kinds.of_scheme(base)  # type: ignore[arg-type]
    return Pipeline(type(base).__name__, "", lambda text: iter(()))


def _as_given(base: Encoder, piece: Piece, text: str) -> Derivation:
    content = text[piece.start : piece.end].encode()
    part = Part(piece.id, content, 0, len(content), 0.0, piece.id == base.specials.unknown)
    return Derivation("not replayed", content, (part,))


def _through_layers(encoder: Encoder, text: str) -> Sequence[Word]:
    if isinstance(encoder, Stepped):
        stepped = run_steps(encoder.steps, text, encoder.mode, encoder.ds_id)
        return _through_layers(encoder.base, stepped)
    if not isinstance(encoder, Commanded):
        return words_of(encoder, text)
    words: list[Word] = []
    at = 0
    for part, command in encoder.cut(text) if text.strip() else ():
        if command:
            words.append(Word(part, at, at + len(part), single("command", part, command.id)))
        else:
            found = _through_layers(encoder.base, part)
            words += [replace(word, start=at + word.start, end=at + word.end) for word in found]
        at += len(part if command else encoder.base.prepare(part))
    return words


def _steps(encoder: Encoder, text: str, prepared: str) -> Iterator[Stage]:
    while isinstance(encoder, Stepped):
        for step in encoder.steps:
            text = run_steps((step,), text, encoder.mode, encoder.ds_id)
            yield Stage(str(step), text)
        encoder = encoder.base
    # Steps below commands run between them, so only their joint result is a whole text.
    if inner := steps_of(encoder):
        yield Stage(", ".join(map(str, inner)), prepared)
