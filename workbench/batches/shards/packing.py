"""From a corpus to a folder of token shards."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import replace
from typing import Any

from workbench.batches.shards.documents import Batch, batches_of
from workbench.batches.shards.folder import claimed, finish
from workbench.batches.shards.manifest import Manifest
from workbench.batches.shards.settings import SHARD_BYTES, PackSettings, TokenizerRecord, dtype_of
from workbench.batches.shards.stretches import PackJob, pack_portion
from workbench.catalog.loading import as_encoder
from workbench.errors import VocabularyError
from workbench.files import PathLike
from workbench.origin import Progress, ignore_progress


def pack(
    tokenizer: Any,
    texts: Iterable[Any],
    folder: PathLike,
    format: str = "bin",
    *,
    packing: str = "join",
    row_length: int | None = None,
    validation: float = 0.0,
    seed: int = 0,
    shard_bytes: int = SHARD_BYTES,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Manifest:
    """Write shards, whose order of name is the order of the input, and a manifest."""
    encoder = as_encoder(tokenizer)
    settings = PackSettings(
        format=format,
        packing=packing,
        row_length=row_length,
        validation=validation,
        seed=seed,
        shard_bytes=shard_bytes,
    )
    end, pad = encoder.specials.end, encoder.specials.pad
    if end is None:
        raise VocabularyError("This tokenizer has no end token.", "Choose one that has.")
    record = TokenizerRecord(
        fingerprint=encoder.fingerprint,
        vocab_size=encoder.vocab_size,
        end_id=end,
        pad_id=end if pad is None else pad,
        dtype=dtype_of(encoder.vocab_size, format),
    )
    manifest = Manifest(settings=settings, tokenizer=record)

    def watched() -> Iterator[Batch]:
        read = 0
        for batch in batches_of(texts):
            progress("Packing", read / len(texts) if isinstance(texts, Sized) else None)
            read += len(batch.block.texts)
            yield batch

    with claimed(folder, manifest, overwrite) as (destination, earlier):
        job = PackJob(encoder, settings, record, destination)
        stretches = pack_portion(job, 0, watched(), {each.name: each for each in earlier})
        manifest = replace(manifest, stretches=tuple(stretches or ()))
        finish(destination, manifest)
    return manifest
