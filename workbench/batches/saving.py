"""Writing every split, the label vocabulary and a manifest: all of them, or none."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from workbench.batches.dataset import MODES, WHOLE, Dataset, TableSettings
from workbench.batches.padding import Arrays, check_fits, width_of
from workbench.batches.pipeline import Pipeline
from workbench.batches.settings import BatchSettings
from workbench.batches.writers import ARRAY_FORMATS
from workbench.catalog.loading import as_encoder
from workbench.errors import SettingError, notify
from workbench.files import PathLike, replacing_all
from workbench.origin import Progress, ignore_progress
from workbench.text.sources import Source

MANIFEST_FORMAT = "tokenizer-workbench-batches"
MANIFEST_VERSION = 1
# The arrays for each token, and the copy that stacking or serialising makes of them.
_ARRAYS_HELD = 12


def save_batches(
    tokenizer: Any,
    table: Source,
    path: PathLike,
    *,
    progress: Progress = ignore_progress,
    **settings: Any,
) -> dict[str, Any]:
    """Write a table as padded arrays, in the format that `path` ends in, and return the manifest.

    The settings are the fields of `TableSettings` and of `BatchSettings`.
    """
    _check_format(Path(path))
    table_names, batch_names = (
        TableSettings.__dataclass_fields__,
        BatchSettings.__dataclass_fields__,
    )
    if unknown := settings.keys() - {*table_names, *batch_names}:
        known = ", ".join([*table_names, *batch_names])
        raise SettingError(f"There is no setting {min(unknown)!r}. Choose from: {known}.")
    batching = BatchSettings(**{k: v for k, v in settings.items() if k in batch_names})
    dataset = Dataset(
        table, TableSettings(**{k: v for k, v in settings.items() if k in table_names})
    )
    return write_splits(Pipeline(as_encoder(tokenizer), dataset, batching, progress), Path(path))


def write_splits(pipeline: Pipeline, path: Path) -> dict[str, Any]:
    _check_format(path)
    form, dataset = ARRAY_FORMATS[path.suffix.lower()], pipeline.dataset
    longest = pipeline.longest() if form.streams else _longest_if_it_fits(pipeline)
    files = {
        s: path if s == WHOLE else path.with_suffix(f".{s}{path.suffix}") for s in dataset.splits
    }
    labels_path = path.with_name(f"{path.name}.labels.json")
    described = {}
    with replacing_all() as open_new:
        for split, target in files.items():
            shapes: dict[str, Any] = {}
            batches = _noting_shapes(pipeline.batches(split, longest), shapes)
            form.write(open_new(target), batches, pipeline.settings.padding == "batch")
            described[split] = {
                "file": target.name,
                "mode": MODES[split],
                **pipeline.tallies[split],
                **shapes,
                "label_counts": dict(dataset.label_counts[split]),
            }
        manifest = _manifest(pipeline, described)
        manifest["labels_file"] = labels_path.name if dataset.labels else None
        manifest["load"] = form.loader.format(path=repr(next(iter(files.values())).name))
        if dataset.labels:
            open_new(labels_path).write(_json(dataset.labels))
        open_new(manifest_path(path)).write(_json(manifest))
    _report_losses(pipeline)
    return manifest


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.json")


def _check_format(path: Path) -> None:
    if path.suffix.lower() not in ARRAY_FORMATS:
        raise SettingError(
            f"The extension of {path.name!r} names no array format. "
            f"End it in one of {', '.join(ARRAY_FORMATS)}."
        )


def _longest_if_it_fits(pipeline: Pipeline) -> int | None:
    settings, splits = pipeline.settings, pipeline.dataset.splits
    parts = [
        (split, len(batch), int(batch.lengths.max()))
        for split in splits
        for rows in pipeline.rows(split)
        for batch in rows.cut(settings.batch_size)
    ]
    longest = None if settings.padding == "batch" else max(length for _, _, length in parts)
    for split in splits:
        cells = sum(
            rows * width_of(longest or length, pipeline.frame.limit, settings)
            for name, rows, length in parts
            if name == split
        )
        check_fits(cells, _ARRAYS_HELD)
    return longest


def _noting_shapes(batches: Iterable[Arrays], noted: dict[str, Any]) -> Iterator[Arrays]:
    """A width of null in a shape means that it differs from batch to batch."""
    rows, widths = 0, set()
    for count, batch in enumerate(batches, 1):
        rows += len(batch["input_ids"])
        widths.add(batch["input_ids"].shape[1])
        width = min(widths) if len(widths) == 1 else None
        noted["batches"] = count
        noted["arrays"] = {
            name: {"dtype": array.dtype.name, "shape": [rows, width][: array.ndim]}
            for name, array in batch.items()
        }
        yield batch


def _manifest(pipeline: Pipeline, splits: dict[str, Any]) -> dict[str, Any]:
    encoder, dataset = pipeline.encoder, pipeline.dataset
    table = {k: v for k, v in vars(dataset.settings).items() if not k.endswith("_file")}
    return {
        "format": MANIFEST_FORMAT,
        "version": MANIFEST_VERSION,
        "tokenizer": {
            "fingerprint": encoder.fingerprint,
            "source": encoder.origin.source,
            "revision": encoder.origin.revision,
            "vocab_size": encoder.vocab_size,
        },
        "pad_id": pipeline.pad_id,
        "settings": asdict(pipeline.settings) | {"max_length": pipeline.frame.limit},
        "table": {"files": dataset.names, **table},
        "labels": dataset.labels,
        "splits": splits,
    }


def _report_losses(pipeline: Pipeline) -> None:
    for split, tally in pipeline.tallies.items():
        where = "" if split == WHOLE else f" in {split}"
        if tally["cut_rows"]:
            notify(
                f"{tally['cut_rows']:,} of {tally['texts']:,} rows{where} were cut to "
                f"{pipeline.frame.limit} tokens, which lost {tally['lost_tokens']:,} tokens."
            )
        if tally["lost_tags"]:
            notify(
                f"{tally['lost_tags']:,} tags{where} were lost with words that were cut or dropped."
            )


def _json(content: object) -> bytes:
    return (json.dumps(content, ensure_ascii=False, indent=2) + "\n").encode(errors="replace")
