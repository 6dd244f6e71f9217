"""Tokens whose embeddings training has hardly moved. It runs only when weights are given."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from workbench.analysis.measuring.documents import CannotMeasureError
from workbench.analysis.review.findings import Finding
from workbench.analysis.review.indicator import (
    PLACEHOLDER,
    Indicator,
    by_distance,
    by_length,
    references_among,
)
from workbench.analysis.review.request import ReviewRequest
from workbench.analysis.review.subject import Subject
from workbench.editing.edit import can_edit
from workbench.errors import Message, ModelError, WorkbenchError, collect_notices, notify
from workbench.files import PathLike
from workbench.limits import shown_bytes
from workbench.options import named
from workbench.origin import Progress
from workbench.tokenizers import bytelevel
from workbench.tokenizers.loading import load
from workbench.tokenizers.model_files import tokenizer_files
from workbench.tokens import Encoder
from workbench.weights.embeddings import (
    Embeddings,
    embeddings_download_size,
    read_embeddings,
    text_setting,
)
from workbench.weights.source import ModelSource, locate
from workbench.wording import counted


def embeddings_of(encoder: Encoder, model: PathLike, progress: Progress) -> Embeddings:
    source = locate(model)
    if size := embeddings_download_size(model):
        check_match(encoder, source)
        notify(
            f"The embeddings of {source.name!r} are a download of {shown_bytes(size)}.",
            "weights-download",
        )
    embeddings = read_embeddings(model, progress)
    check_match(encoder, source, len(embeddings.input))
    return embeddings


def indicator_of(subject: Subject, embeddings: Embeddings) -> Indicator:
    matrix = embeddings.input
    if not np.isfinite(matrix).all():
        raise CannotMeasureError("The embeddings hold values that are not finite numbers.")
    spells_bytes = any(entry.kind == "byte" for entry in subject.entries)
    # Bytes can never be removed, nor can single characters if there is no byte fallback.
    ordinary = np.array(
        [
            i
            for i, text in subject.texts.items()
            if len(text.encode() if spells_bytes else text) > 1 and not PLACEHOLDER.fullmatch(text)
        ],
        np.int64,
    )
    if not len(ordinary):
        raise CannotMeasureError("Every token is a special token, a byte or a single character.")
    pairs = zip(subject.tokens, subject.entries, strict=True)
    byte_level = any(e.kind == "byte" and token in bytelevel.ALPHABET for token, e in pairs)
    kinds = list(references_among(subject.tokens[: len(matrix)], len(matrix), byte_level))
    measure = by_distance if embeddings.tied else by_length
    if indicator := measure(matrix, kinds, ordinary, subject.limits.unseen_closeness):
        return indicator
    raise CannotMeasureError(
        "The embeddings are tied, so they are compared with tokens that training never saw. "
        + (
            f"The rows of its {kinds[0].name} look like all the others, as in an untrained model."
            if kinds
            else "There are none: no unused bytes, placeholders or spare rows."
        )
    )


def undertrained(subject: Subject, indicator: Indicator) -> Iterator[Finding]:
    if not (ids := indicator.candidates):
        return
    uses = int(subject.counts[list(ids)].sum())
    median = np.median(indicator.values[indicator.ranked])
    editable = can_edit(subject.encoder)
    yield Finding(
        "undertrained",
        "warning",
        ids,
        f"{counted(len(ids), 'token looks', 'tokens look')} under-trained: {subject.named(ids)}. "
        f"{indicator.method} The cut-off is {indicator.cut_off:.3g}, and the median {median:.3g}.",
        Message(
            "A model that hardly saw a token may misread it, fail to repeat it or go wrong after "
            "it. These are candidates: only prompting the model proves one, which ",
            named(ReviewRequest, "confirm", True),
            " does.",
        ),
        "Remove them and adapt the model to the result, or fine-tune it on text that has them."
        if editable
        else "Fine-tune the model on text that has them, or keep them out of its input.",
        subject.examples(ids),
        ("remove",) if editable else (),
        text_share=uses / max(len(subject.measured.pieces.ids), 1),
        vocabulary_share=len(ids) / subject.encoder.vocab_size,
    )


_FIX = "Give the weights that were trained with this vocabulary."
_COMPARED = 2000
# Models round their rows up, for speed.
_SPARE_ROWS, _SPARE_SHARE = 128, 0.03


def download_for(encoder: Encoder, model: PathLike) -> int:
    """The bytes that a review would download. Weights that it would skip need none."""
    try:
        if size := embeddings_download_size(model):
            check_match(encoder, locate(model))
    except ModelError:
        return 0
    return size


def check_match(encoder: Encoder, source: ModelSource, rows: int | None = None) -> None:
    """Refuse weights of another vocabulary. Without `rows`, the model's config gives them."""
    size = encoder.vocab_size
    rows = text_setting(source.config, "vocab_size") if rows is None else rows
    rows = rows if isinstance(rows, int) else size
    # A special token may have been added without a row.
    lacks_rows = not encoder.specials.ids.issuperset(range(rows, size))
    own = None if lacks_rows else _own_tokenizer(encoder, source)
    # The model's own tokenizer confirms any number of spare rows.
    confirmed = own is not None and own.vocab_size == size
    if lacks_rows or (not confirmed and rows - size > max(_SPARE_ROWS, _SPARE_SHARE * size)):
        raise ModelError(
            f"The embeddings of {source.name!r} have {rows:,} rows, but the vocabulary has "
            f"{size:,} tokens.",
            _FIX,
        )
    if own is None or own is encoder:
        return
    # Compare their text, because an export spells tokens in its own way.
    ids = range(0, min(size, own.vocab_size), size // _COMPARED + 1)
    pairs = ((i, encoder.entry(i), own.entry(i)) for i in ids)
    texts = [(i, a.text, b.text) for i, a, b in pairs if a.kind == b.kind == "text"]
    differing = [(i, a, b) for i, a, b in texts if a.strip() != b.strip()]
    if len(differing) > len(texts) / 100:
        i, here, there = differing[0]
        raise ModelError(
            f"The rows of {source.name!r} belong to another vocabulary: id {i} is {there[:30]!r} "
            f"in its tokenizer, and {here[:30]!r} here.",
            _FIX,
        )


def _own_tokenizer(encoder: Encoder, source: ModelSource) -> Encoder | None:
    origin = encoder.origin
    if source.on_hub and origin.revision == source.folder.name and origin.parent is None:
        return encoder
    if tokenizer_files(source.files):
        with suppress(WorkbenchError), collect_notices():
            return load(source.folder)
    return None
