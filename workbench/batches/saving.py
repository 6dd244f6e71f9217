"""Writing every split, the label vocabulary and a manifest: all of them, or none."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from workbench.batches.dataset import MODES, WHOLE, Dataset, TableSettings
from workbench.batches.encoding import padded_batches
from workbench.batches.memory import check_fits
from workbench.batches.outputs import (
    check_output,
    clear_stale,
    earlier_files,
    labels_path,
    manifest_path,
    split_path,
)
from workbench.batches.padding import Arrays, width_of
from workbench.batches.pipeline import Pipeline
from workbench.batches.rows import Rows
from workbench.batches.settings import BatchSettings, check_names, sides_of
from workbench.batches.spool import Spool
from workbench.batches.truncation import Frame
from workbench.batches.writers import ARRAY_FORMATS
from workbench.catalog.loading import as_encoder
from workbench.errors import notify
from workbench.files import PathLike, replacing_all
from workbench.origin import Progress, ignore_progress
from workbench.text.sources import Source
from workbench.tokens import Encoder

SETTING_NAMES = (*TableSettings.__dataclass_fields__, *BatchSettings.__dataclass_fields__)
MANIFEST_FORMAT = "tokenizer-workbench-batches"
MANIFEST_VERSION = 1
# The arrays for each token, and the copy that stacking or serialising makes of them.
_ARRAYS_HELD = 12


@dataclass(frozen=True)
class Export:
    """What is to be written, whether it comes from a table or from conversations."""

    encoder: Encoder
    settings: BatchSettings
    frame: Frame
    pad_id: int
    splits: list[str]
    rows: Callable[[str], Iterable[Rows]]
    # What a split kept and lost, once its rows have been read.
    tally: Callable[[str], Mapping[str, Any]]
    # The manifest's account of the input.
    about: dict[str, Any]
    labels: list[str] = field(default_factory=list)
    progress: Progress = ignore_progress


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
    reading, batching = settings_of(sides_of(tokenizer, settings))
    check_output(Path(path), [table, reading.validation_file, reading.test_file])
    pipeline = Pipeline(as_encoder(tokenizer), Dataset(table, reading), batching, progress)
    return write_splits(pipeline, Path(path))


def settings_of(given: dict[str, Any]) -> tuple[TableSettings, BatchSettings]:
    check_names(given, SETTING_NAMES)
    table = {k: v for k, v in given.items() if k in TableSettings.__dataclass_fields__}
    batching = {k: v for k, v in given.items() if k not in table}
    return TableSettings(**table), BatchSettings(**batching)


def write_splits(pipeline: Pipeline, path: Path) -> dict[str, Any]:
    dataset = pipeline.dataset
    check_output(path, dataset.sources)
    table = {k: v for k, v in vars(dataset.settings).items() if not k.endswith("_file")}
    if table["missing_label"] is None:
        del table["missing_label"]
    export = Export(
        pipeline.encoder,
        pipeline.settings,
        pipeline.frame,
        pipeline.pad_id,
        splits=list(dataset.splits),
        rows=pipeline.rows,
        tally=lambda s: {**pipeline.tallies[s], "label_counts": dict(dataset.label_counts[s])},
        about={"table": {"files": dataset.names, **table, "column": dataset.column}},
        labels=dataset.labels,
        progress=pipeline.progress,
    )
    manifest = write_export(export, path)
    _report_losses(pipeline)
    return manifest


def write_export(export: Export, path: Path) -> dict[str, Any]:
    settings = export.settings
    form, ragged = ARRAY_FORMATS[path.suffix.lower()], settings.padding == "batch"
    targets = {split: split_path(path, split) for split in export.splits}
    earlier, described = earlier_files(path), {}
    with replacing_all() as open_new:
        files = {split: open_new(target) for split, target in targets.items()}
        with tempfile.TemporaryFile(dir=path.parent) as scratch:
            spools = {split: Spool(scratch, export.rows(split)) for split in targets}
            longest = None if ragged else max(int(s.lengths.max()) for s in spools.values())
            if not form.streams:
                check_fits(max(_cells(s, longest, export) for s in spools.values()), _ARRAYS_HELD)
            for split, spool in spools.items():
                export.progress(f"Writing {targets[split].name}", None)
                shapes: dict[str, Any] = {}
                batches = padded_batches(spool, longest, export.frame, export.pad_id, settings)
                form.write(files[split], _noting_shapes(batches, shapes), ragged)
                described[split] = {
                    "file": targets[split].name,
                    "mode": MODES[split],
                    **export.tally(split),
                    **shapes,
                }
        manifest = _manifest(export, described)
        manifest["labels_file"] = labels_path(path).name if export.labels else None
        manifest["load"] = load_lines(manifest, Path())
        written = list(targets.values())
        if export.labels:
            written.append(labels_path(path))
            open_new(labels_path(path)).write(_json(export.labels))
        open_new(manifest_path(path)).write(_json(manifest))
    clear_stale(path, earlier, written)
    return manifest


def load_lines(manifest: dict[str, Any], folder: Path) -> str:
    """Python that loads the first split, and the labels, of an export in that folder."""
    first = next(iter(manifest["splits"].values()))
    file, ragged = folder / first["file"], manifest["settings"]["padding"] == "batch"
    form = ARRAY_FORMATS[file.suffix.lower()]
    lines = form.load_lines(str(file), ragged=ragged, batches=first["batches"])
    if not manifest["labels_file"]:
        return lines
    labels = str(folder / manifest["labels_file"])
    opening = f'with open({labels!r}, "rb") as file:'
    return f"import json\n{lines}\n{opening}\n    labels = json.load(file)"


def _cells(spool: Spool, longest: int | None, export: Export) -> int:
    settings, lengths = export.settings, spool.lengths
    batches = np.split(lengths, range(settings.batch_size, len(lengths), settings.batch_size))
    return sum(
        len(batch) * width_of(longest or int(batch.max()), export.frame.limit, settings)
        for batch in batches
    )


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


def _manifest(export: Export, splits: dict[str, Any]) -> dict[str, Any]:
    encoder = export.encoder
    return {
        "format": MANIFEST_FORMAT,
        "version": MANIFEST_VERSION,
        "tokenizer": {
            "fingerprint": encoder.fingerprint,
            "source": encoder.origin.source,
            "revision": encoder.origin.revision,
            "vocab_size": encoder.vocab_size,
        },
        "pad_id": export.pad_id,
        "settings": asdict(export.settings) | {"max_length": export.frame.limit},
        **export.about,
        "labels": export.labels,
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
