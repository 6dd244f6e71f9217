"""From a model and an edit of its tokenizer to a new model folder: check, fetch, then write."""

import json
import math
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.adapters.huggingface import HuggingFaceEncoder, HuggingFaceModel
from workbench.adapters.model_files import vocabularies_among
from workbench.catalog.loading import as_encoder, load
from workbench.catalog.settings import definition_of, differing, stages_in
from workbench.errors import ModelError, collect_notices, notify
from workbench.exports.exporting import verified
from workbench.exports.model_folder import configs, descent, placing
from workbench.exports.model_folder.rows import RowPlan, check_rows, plan_rows
from workbench.exports.model_folder.shards import NewShard
from workbench.files import PathLike
from workbench.limits import shown_bytes
from workbench.origin import Progress, ignore_progress
from workbench.tokens import Encoder
from workbench.weights.embeddings import text_setting, vocabulary_tensors
from workbench.weights.source import CONFIG, INDEX, ModelSource, locate
from workbench.weights.tensors import Tensor, read_shard

FINE_TUNING = (
    "The adapted model still needs fine-tuning: it has not been trained on new entries, nor on "
    "text that now splits differently."
)
_GENERATION = "generation_config.json"
# What a model needs beside its weights and tokenizer, sentence-transformers' modules among it.
_COMPANIONS = re.compile(
    r"(LICEN[CS]E|NOTICE)[\w.-]*|(\w*processor_config|modules|sentence_bert_config)\.json"
    r"|config_sentence_transformers\.json|(modeling|configuration)_\w+\.py"
    r"|\d+_(Pooling|Dense|LayerNorm)/(config\.json|model\.safetensors)"
)


@dataclass(frozen=True)
class AdaptedModel:
    folder: Path
    # Entries of the tokenizer.
    kept: int
    added: int
    removed: int
    # Rows of the embeddings, spare ones included.
    old_rows: int
    rows: int
    # The names of the tensors whose rows were rewritten.
    tensors: tuple[str, ...]
    weights_bytes: int

    @property
    def summary(self) -> str:
        return (
            f"Entries: {self.kept:,} kept, {self.added:,} new, {self.removed:,} removed. The "
            f"embeddings went from {self.old_rows:,} rows to {self.rows:,}, and the weights take "
            f"{shown_bytes(self.weights_bytes)}."
        )


def adapt_model(
    model: PathLike, encoder: Any, folder: PathLike, *, progress: Progress | None = None
) -> AdaptedModel:
    """Write a new model folder in which the model has `encoder`, an edit of its own tokenizer.

    `model` is a folder or a hub name, and is never changed. `folder` must be new or empty. An
    exception raised in `progress` stops the work, and like any failure leaves nothing behind.
    """
    report = progress or ignore_progress
    source, edited = locate(model), as_encoder(encoder)
    wanted = [*source.shards, *filter(_COMPANIONS.fullmatch, source.files)]
    target = placing.checked_target(folder, source)
    # AutoTokenizer would rebuild the tokenizer by a class that the config names.
    settings = {CONFIG: {k: v for k, v in source.config.items() if k != "tokenizer_class"}}
    if _GENERATION in source.files:
        settings[_GENERATION] = source.read_json(_GENERATION)

    report("Checking the tokenizer", None)
    own = _own_tokenizer(source)
    with collect_notices() as notices:
        export = verified(edited, "huggingface", neighbours={CONFIG: _json(settings[CONFIG])})
    new = HuggingFaceEncoder(HuggingFaceModel(export.files["tokenizer.json"].decode()))
    descent.check_descent(own, new, edited.origin, source.name)

    if download := source.size_of(source.unfetched(wanted)):
        if isinstance(rows := text_setting(source.config, "vocab_size"), int):
            # Whatever the configs alone can refuse is refused before the download.
            _, trial = _moved(source, settings, own, new, rows)
            configs.position_shift(source.config, trial[CONFIG])
        # Until the headers are here, the result is taken to be as large as its source.
        placing.check_room_for(target, source.size_of(wanted), source, download)
        source.fetch(wanted, lambda stage, done: report(stage, done and done / 2))
    old_shards = [read_shard(source.folder / name) for name in source.shards]
    tensors = [tensor for shard in old_shards for tensor in shard.tensors]
    found = vocabulary_tensors(source, tensors)
    plan, settings = _moved(source, settings, own, new, found.rows)
    plans: dict[str, RowPlan | None] = {tensor.name: plan for tensor in found.all}
    if shift := configs.position_shift(source.config, settings[CONFIG]):
        plans |= _positions_moved(tensors, shift, settings[CONFIG])
    pad, old_pad = edited.specials.pad, own.specials.pad
    kept_pad = None if old_pad is None else plan.new_ids.get(old_pad)
    if pad is not None and pad not in (kept_pad, edited.specials.end):
        kind = source.config.get("model_type")
        settings = {name: configs.with_pad(each, pad, kind) for name, each in settings.items()}
    shards = [NewShard(shard, plans) for shard in old_shards]
    if source.index:
        settings[INDEX] = _index_of(shards, source.index)
    files = export.files | {name: _json(content) for name, content in settings.items()}
    _write(target, source, shards, files, report, begun=0.5 if download else 0)

    notices += [] if export.report.verified else [export.report.headline]
    notices += [*export.report.notices, *_losses(own, new, edited, found.doubtful), FINE_TUNING]
    for notice in notices:
        notify(notice)
    kept = new.vocab_size - len(plan.pieces)
    return AdaptedModel(
        target,
        kept,
        len(plan.pieces),
        plan.used - kept,
        found.rows,
        len(plan.sources),
        tuple(name for name in plans if plans[name]),
        sum(shard.size for shard in shards),
    )


def _own_tokenizer(source: ModelSource) -> Encoder:
    if not vocabularies_among(source.files):
        raise ModelError(
            f"{source.name!r} has no tokenizer, so nothing tells which entry each row is for.",
            "Put the tokenizer that the model was trained with in its folder.",
        )
    with collect_notices():
        return load(f"{source.name}@{source.folder.name}" if source.on_hub else source.folder)


def _moved(
    source: ModelSource,
    settings: Mapping[str, Mapping[str, Any]],
    own: Encoder,
    new: HuggingFaceEncoder,
    rows: int,
) -> tuple[RowPlan, dict[str, dict[str, Any]]]:
    """The new rows, and the configs that go with them."""
    check_rows(own, rows, source.name)
    named = {i for config in settings.values() for i in configs.ids_named(config, rows)}
    plan = plan_rows(own, new, rows, named)
    return plan, {
        name: configs.rewritten(config, rows, len(plan.sources), plan.new_ids.get)
        for name, config in settings.items()
    }


def _positions_moved(
    tensors: Sequence[Tensor], shift: int, config: dict[str, Any]
) -> dict[str, RowPlan | None]:
    """The first token's position is the pad id plus one, so its row moves with that id."""
    plans: dict[str, RowPlan | None] = {}
    for tensor in tensors:
        if tensor.name.split(".")[-3:] == ["embeddings", "position_embeddings", "weight"]:
            rows = config["max_position_embeddings"] = tensor.shape[0] + shift
            plans[tensor.name] = RowPlan([max(row - shift, 0) for row in range(rows)])
        elif tensor.name.endswith("embeddings.position_ids"):
            # Only a count from 0, which transformers makes for itself.
            plans[tensor.name] = None
    return plans


def _index_of(shards: Sequence[NewShard], old: Mapping[str, Any]) -> dict[str, Any]:
    metadata = dict(old["metadata"]) if isinstance(old.get("metadata"), dict) else {}
    metadata["total_size"] = sum(shard.size for shard in shards)
    if "total_parameters" in metadata:
        shapes = (shape for shard in shards for shape in shard.shapes.values())
        metadata["total_parameters"] = sum(map(math.prod, shapes))
    places = {tensor.name: shard.old.path.name for shard in shards for tensor in shard.shapes}
    return {**old, "metadata": metadata, "weight_map": dict(sorted(places.items()))}


def _write(
    target: Path,
    source: ModelSource,
    shards: Sequence[NewShard],
    files: Mapping[str, bytes],
    report: Progress,
    begun: float,
) -> None:
    companions = list(filter(_COMPANIONS.fullmatch, source.files))
    total, written = sum(shard.size for shard in shards), 0
    others = sum(map(len, files.values())) + source.size_of(companions)
    placing.check_room_for(target, total + others, source)

    def advance(size: int) -> None:
        nonlocal written
        written += size
        report("Writing the weights", begun + (1 - begun) * written / total)

    with placing.staged(target) as scratch:
        for shard in shards:
            shard.write(scratch / shard.old.path.name, advance)
        for name in companions:
            (scratch / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source.folder / name, scratch / name)
        for name, content in files.items():
            (scratch / name).write_bytes(content)


def _losses(own: Encoder, new: Encoder, edited: Encoder, doubtful: Sequence[Tensor]) -> list[str]:
    notices = []
    if doubtful:
        notices.append(
            f"Left as they were: {', '.join(t.name for t in doubtful):.200}. They have the "
            "vocabulary's length, but no name that embeddings are known by."
        )
    before, after = own.token_strings, set(new.token_strings)
    if lost := [before[i] for i in sorted(own.specials.ids) if before[i] not in after]:
        notices.append(f"This tokenizer lacks the model's special tokens {', '.join(lost):.200}.")
    if not descent.is_recorded_ancestor(own, edited.origin):
        theirs, ours = (definition_of(each) for each in (own, new))
        if theirs and ours and (stages := differing(stages_in(theirs), stages_in(ours))):
            notices.append(
                f"This tokenizer's {' and '.join(stages)} and the model's own are not the same. "
                "A diff of the two shows whether that changes any ids."
            )
    return notices


def _json(content: Mapping[str, Any]) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
