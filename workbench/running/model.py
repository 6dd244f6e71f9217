"""Asking a causal language model about text. The tokenizer runs here, and the model in a worker."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from workbench.errors import (
    CorpusError,
    ModelError,
    SettingError,
    collect_notices,
    notify,
    whole_number,
)
from workbench.files import PathLike
from workbench.origin import Progress, ignore_progress
from workbench.running.worker import Worker, check_torch
from workbench.text.blocks import blocks_of
from workbench.tokens import Encoder
from workbench.weights.embeddings import text_setting
from workbench.weights.source import ModelSource, locate

if TYPE_CHECKING:
    import pandas as pd

CAUSAL_ONLY = "Use a model that predicts the next token, such as GPT-2, Llama or Qwen."
_CAUSAL_CLASSES = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_SHARED = Worker()
# Tokens, each with its id and its probability.
Likeliest = list[tuple[int, str, float]]


class Weights(NamedTuple):
    """A model as the worker knows it. `stamp` changes when its files do."""

    name: str
    folder: str
    parameters: int
    stamp: tuple[tuple[int, int], ...]


class Scores(NamedTuple):
    """A row for each token. Nothing predicts the first, so its `bits` is NaN."""

    bits: NDArray[np.float64]
    # The likeliest tokens to follow it, and their probabilities.
    next_ids: NDArray[np.int64]
    next_odds: NDArray[np.float64]

    def after(self, skipped: int) -> Scores:
        return Scores(self.bits[skipped:], self.next_ids[skipped:], self.next_odds[skipped:])

    def likeliest(self, row: int, tokens: Sequence[str]) -> Likeliest:
        pairs = zip(self.next_ids[row].tolist(), self.next_odds[row].tolist(), strict=True)
        # A model may have spare rows, which are no token.
        return [(i, tokens[i], odds) for i, odds in pairs if i < len(tokens)]


@dataclass(frozen=True)
class LanguageModel:
    encoder: Encoder
    weights: Weights
    worker: Worker

    def score(
        self, rows: Sequence[Sequence[int]], top: int = 0, progress: Progress = ignore_progress
    ) -> list[Scores]:
        scores = self.worker.call("network.score", self.weights, rows, top, progress=progress)
        return list(scores)

    def score_from(self, ids: Sequence[int], first: int, top: int, progress: Progress) -> Scores:
        """The rows of `score` from `first` on, without running the windows before them."""
        start = self.worker.call("network.window_start", self.weights, first, progress=progress)
        return self.score([ids[start:]], top, progress)[0].after(first - start)

    def documents(self, texts: Iterable[str]) -> list[list[int]]:
        """Each text's ids, after the token that starts a document, so that all are predicted."""
        encoder, specials = self.encoder, self.encoder.specials
        # A chat model's own begin and end tokens may mark a turn, and so predict a role.
        between = [i for i in specials.ids if encoder.token_strings[i] == "<|endoftext|>"]
        end = [] if specials.end is None else [specials.end]
        if not (start := specials.single.before or between or end):
            raise ModelError(
                f"{self.weights.name!r} has no token that starts a text.",
                'Name an "eos_token" in its tokenizer_config.json.',
            )
        rows = encoder.recognising_specials(False).encode_batch(texts).tolist()
        return [[*start, *row] for row in rows]

    def bits(self, texts: Sequence[str], progress: Progress = ignore_progress) -> float:
        """The bits that it takes to predict the texts, each from its start."""
        skipped = len(self.documents([""])[0])
        rows, unknown = self.documents(texts), self.encoder.specials.unknown
        if unknown is not None and any(unknown in row[skipped:] for row in rows):
            notify(
                "Part of the text is unknown to the model's tokenizer. The model does not have to "
                "predict what that part says, so its bits per byte are too low.",
                "unknown-text-scored",
            )
        scores = self.score(rows, progress=progress)
        return float(sum(each.bits[skipped:].sum() for each in scores))

    def continuation(
        self, prompt: str, tokens: int, progress: Progress = ignore_progress
    ) -> tuple[str, float]:
        """What it writes next if it always takes the likeliest token, and its tokens a second."""
        [ids] = self.documents([prompt])
        request = self.weights, ids, tokens, self.encoder.vocab_size
        more, speed = self.worker.call("network.generate", *request, progress=progress)
        # Decoded alone, the first token may lose its space.
        before = self.encoder.decode(ids, skip_specials=True)
        return self.encoder.decode([*ids, *more], skip_specials=True)[len(before) :], speed


def check_causal(source: ModelSource) -> None:
    """From the config alone, before any download. The worker then tests the model itself."""
    classes = source.config.get("architectures") or _CAUSAL_CLASSES
    if source.config.get("is_encoder_decoder") or not any(
        str(name).endswith(_CAUSAL_CLASSES) for name in classes
    ):
        kind = source.config.get("model_type") if classes is _CAUSAL_CLASSES else classes[0]
        raise ModelError(f"{source.name!r} is not a causal model: it is {kind!r:.60}.", CAUSAL_ONLY)


def parameters_of(source: ModelSource) -> int:
    """An estimate from the files' size, since the hub gives that before a download."""
    dtype = text_setting(source.config, "dtype") or text_setting(source.config, "torch_dtype")
    return source.size_of(source.shards) // (2 if dtype in ("bfloat16", "float16") else 4)


def open_model(
    model: PathLike, progress: Progress = ignore_progress, worker: Worker = _SHARED
) -> LanguageModel:
    """Check a model, and fetch its weights if need be. The worker loads it when it is asked."""
    check_torch("Running a model")
    source = locate(model)
    check_causal(source)
    parameters = parameters_of(source)
    if source.unfetched(source.shards):
        worker.call("network.check_room", source.name, parameters, progress=progress)
        source.fetch(source.shards, progress)
    # A hub model's folder is named after its commit, and never changes.
    stats = [] if source.on_hub else [(source.folder / name).stat() for name in source.files]
    stamp = tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)
    weights = Weights(source.name, os.fspath(source.folder.absolute()), parameters, stamp)
    return LanguageModel(_tokenizer(source, weights), weights, worker)


@cached(LRUCache(4), key=lambda source, weights: weights, lock=Lock())
def _tokenizer(source: ModelSource, weights: Weights) -> Encoder:
    with collect_notices():
        return source.tokenizer()


def bits_per_byte(
    model: PathLike, texts: Iterable[str], *, progress: Progress | None = None
) -> float:
    """How many bits a causal model needs for each UTF-8 byte of the texts. Lower is better.

    Unlike loss or perplexity, it can be compared between models whose tokenizers differ.
    """
    documents = [text for block in blocks_of(texts) for text in block.texts if text]
    if not documents:
        raise CorpusError("There is no text to score.", "Give at least one text that is not empty.")
    report = progress or ignore_progress
    return open_model(model, report).bits(documents, report) / len("".join(documents).encode())


def surprise(
    model: PathLike | LanguageModel, text: str, *, top: int = 5, progress: Progress | None = None
) -> pd.DataFrame:
    """A row for each token of the text, with the `bits` that a causal model needs to predict it.

    The model reads what its tokenizer gives. If that puts no begin token first, nothing predicts
    the first token, and its figures are NaN. `next` has the `top` likeliest tokens to follow,
    each as its id, token and probability.
    """
    import pandas as pd

    if not isinstance(text, str):
        raise SettingError(f"Expected a text, but got {type(text).__name__}.", "Give one string.")
    report = progress or ignore_progress
    opened = model if isinstance(model, LanguageModel) else open_model(model, report)
    encoder, tokens = opened.encoder, opened.encoder.token_strings
    top = min(whole_number(top, "top", minimum=0), encoder.vocab_size)
    pieces, before = encoder.split(text), encoder.specials.single.before
    [scores] = opened.score([[*before, *(piece.id for piece in pieces)]], top, report)
    scores = scores.after(len(before))
    fields = "id", "token", "start", "end"
    frame = pd.DataFrame({name: [getattr(piece, name) for piece in pieces] for name in fields})
    return frame.assign(
        bits=scores.bits,
        probability=2.0**-scores.bits,
        next=pd.Series([scores.likeliest(row, tokens) for row in frame.index], dtype=object),
    )
