"""From a model and an edit of its tokenizer to a new model folder: check, fetch, then write.

The tensors, the configs, the model's code and the tokenizer's class can all depend on ids. Anything
in them that cannot be updated, or shown not to need it, is refused by name.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from workbench.errors import (
    ModelError,
    SettingError,
    StorageError,
    collect_notices,
    notify,
)
from workbench.exports.model_folder import configs
from workbench.exports.model_folder.fitted import Measured, Trial, against_original, side_by_side
from workbench.exports.model_folder.rows import (
    NewShard,
    RowPlan,
    check_descent,
    check_rows,
    is_recorded_ancestor,
    old_ids,
    plan_rows,
)
from workbench.exports.model_folder.tokenizer_files import tokenizer_files
from workbench.exports.model_folder.writing import COMPANIONS, NewFolder, as_json
from workbench.files import (
    SCRATCH,
    PathLike,
    clear_stale_partials,
    home_of,
    same_file,
    writing_folder,
)
from workbench.limits import shown_bytes
from workbench.origin import Progress, ignore_progress, within
from workbench.report import Report, Reported, Text
from workbench.running.request import USUAL_FIT, FitRequest
from workbench.running.worker import INSTALL_TORCH, has_torch
from workbench.tokenizers.huggingface import HuggingFaceEncoder, HuggingFaceModel
from workbench.tokenizers.loading import as_encoder
from workbench.tokenizers.settings import definition_of, differing, stages_in
from workbench.tokens import Encoder
from workbench.weights.embeddings import (
    Tensor,
    check_unquantised,
    read_shard,
    text_setting,
    unaccounted,
    vocabulary_tensors,
)
from workbench.weights.source import CONFIG, ModelSource, check_room, locate

_UNFITTED = (
    "The new rows are unfitted, so the model needs fine-tuning before use: it has not been trained "
    "on the new tokens, or on text that now splits differently."
)
_SHRUNK = "The model may need fine-tuning on text that now splits differently."
_SPECIALS_UNFITTED = (
    "The rows of the new special tokens are unfitted, since a corpus is read as plain text. "
    "Fine-tune the model before it has to read or write them."
)
_SETTINGS = re.compile(r"(generation|\w*processor)_config\.json")
_MODULE = re.compile(r"\d+_\w+/config\.json")
_POSITION_TABLE = re.compile(r"(.*\.)?embeddings\.position_embeddings\.weight")


@dataclass(frozen=True)
class AdaptedModel(Reported):
    folder: Path
    # Numbers of tokens.
    kept: int
    added: int
    removed: int
    # Rows of the embeddings, spare ones included.
    old_rows: int
    rows: int
    # The names of the tensors whose rows were rewritten.
    tensors: tuple[str, ...]
    weights_bytes: int
    # With a corpus, the figures of the "original", the "unfitted" and any "fitted" model.
    measured: Mapping[str, Measured] = field(default_factory=dict)

    @property
    def fitted(self) -> bool:
        return "fitted" in self.measured

    @property
    def summary(self) -> str:
        return (
            f"The tokenizer has {self.kept:,} kept and {self.added:,} new tokens, and "
            f"{self.removed:,} were removed. The embeddings went from {self.old_rows:,} rows to "
            f"{self.rows:,}, and the weights take {shown_bytes(self.weights_bytes)}."
        )

    def report(self) -> Report:
        blocks = side_by_side(self.measured) if self.measured else []
        blocks.append(Text(", ".join(self.tensors), label="Resized tensors"))
        record = asdict(self) | {"folder": str(self.folder), "fitted": self.fitted}
        rows = f", with {'fitted' if self.fitted else 'unfitted'} rows" if self.added else ""
        judged, tone = against_original(self.measured) if self.measured else ("", "good")
        verdict = f"Wrote {self.folder}{rows}. {judged}".strip()
        return Report("Adapted model", verdict, blocks, self.summary, tone, lambda: record)


def adapt_model(
    model: PathLike,
    encoder: Any,
    folder: PathLike,
    *,
    texts: Iterable[str] | None = None,
    own_texts: Iterable[str] | None = None,
    fit: bool = USUAL_FIT.fit,
    minutes: float = USUAL_FIT.minutes,
    progress: Progress | None = None,
) -> AdaptedModel:
    """Write a new model folder in which the model has `encoder`, an edit of its own tokenizer.

    With `texts` and the extra `torch`, the new rows are fitted on them and the result is measured.
    `own_texts` are in the model's own language, which fitting protects. The default is English.

    `model` is a folder or a hub name, and is never changed. `folder` must be new or empty. An
    exception raised in `progress` stops the work, and like any failure leaves nothing behind.
    """
    if texts is None and own_texts is not None:
        raise SettingError("There is no corpus to fit the model on.", "Give texts too.")
    request, source, edited = FitRequest(fit, minutes), locate(model), as_encoder(encoder)
    target, report = checked_target(folder, source), progress or ignore_progress
    if texts is not None and has_torch():
        trial = Trial(source, texts, own_texts, request, report)
        with closing(trial.worker):
            return _adapted(source, edited, target, trial, report)
    if texts is not None:
        notify(
            f"Fitting and measuring the model need the extra `torch`. {INSTALL_TORCH}", "no-torch"
        )
    return _adapted(source, edited, target, None, report)


def _adapted(
    source: ModelSource, edited: Encoder, target: Path, trial: Trial | None, report: Progress
) -> AdaptedModel:
    companions = list(filter(COMPANIONS.fullmatch, source.files))
    wanted = [*source.shards, *companions]
    if modules := [name for name in source.files if _MODULE.fullmatch(name) and name not in wanted]:
        raise ModelError(
            f"The model has a module, {modules[0]!r}, that may depend on its token ids.",
            configs.KEEP_ITS_TOKENIZER,
        )

    report("Checking the tokenizer", None)
    with collect_notices():
        own = source.tokenizer()
    with collect_notices() as notices:
        files, exported = tokenizer_files(source, own, edited, as_json(_bare_config(source)))
    new = HuggingFaceEncoder(HuggingFaceModel(files["tokenizer.json"].decode()))
    check_descent(own, new, edited.origin, source.name)
    _check_specials(own, new)
    config = configs.resolved(source.config)

    if trial:
        trial.check_room(report)
    # The share of the progress bar that is for fetching and writing.
    share = 0.1 if trial else 1
    if download := source.size_of(source.unfetched(wanted)):
        if isinstance(rows := text_setting(config, "vocab_size"), int):
            # Whatever the configs and code alone can refuse is refused before the download.
            with collect_notices():
                _moved(source, own, new, edited, rows)
        # Before the download, assume that the result is as large as its source.
        check_room_for(target, source.size_of(wanted), source, download)
        source.fetch(wanted, within(report, 0, share / 2))
    old_shards = [read_shard(source.folder / name) for name in source.shards]
    tensors = [tensor for shard in old_shards for tensor in shard.tensors]
    check_unquantised(source, tensors)
    found = vocabulary_tensors(source, config, tensors)
    with collect_notices() as changes:
        plan, settings, shift = _moved(source, own, new, edited, found.rows)
    if unknown := unaccounted(tensors, found, config, own.vocab_size):
        named = ", ".join(f"{tensor.name} {list(tensor.shape)}" for tensor in unknown[:3])
        raise ModelError(
            f"The model has tensors that may be indexed by token id, and the workbench does not "
            f"know how to resize them: {named}.",
            configs.KEEP_ITS_TOKENIZER,
        )
    plans: dict[str, RowPlan | None] = {tensor.name: plan for tensor in found.all}
    if shift:
        plans |= _positions_moved(tensors, shift, settings[CONFIG])
    unfitted = NewFolder(source, [NewShard(shard, plans) for shard in old_shards], settings, files)
    written, measured = unfitted, {}
    # Fitting may add an output matrix.
    check_room_for(target, unfitted.size + bool(trial) * found.all[0].size, source)
    with writing_folder(target) as scratch:
        unfitted.write(scratch, within(report, share / 2 if download else 0, share))
        if trial:

            def rewrite(rows: Any) -> None:
                nonlocal written
                written = unfitted.with_fitted(found, plan, rows) if rows else unfitted
                written.write(scratch, lambda stage, done: report(stage, None))

            pieces = _kept_pieces(plan, new.specials.ids)
            # Windows cannot move or remove the folder while the worker has its files mapped.
            with closing(trial.worker):
                measured = trial.run(scratch, pieces, rewrite, within(report, share, 1))

    for notice in dict.fromkeys([*notices, *exported, *changes]):
        notify(notice)
    _warn_of_other_stages(own, new, edited)
    if "fitted" not in measured:
        hint = " Give a corpus to fit them." if plan.pieces and not trial and has_torch() else ""
        notify((_UNFITTED if plan.pieces else _SHRUNK) + hint, "needs-fine-tuning")
    elif new.specials.ids & plan.pieces.keys():
        notify(_SPECIALS_UNFITTED, "special-tokens-unfitted")
    kept = new.vocab_size - len(plan.pieces)
    return AdaptedModel(
        target,
        kept,
        len(plan.pieces),
        plan.used - kept,
        found.rows,
        len(plan.sources),
        tuple(name for name, each in written.shards[0].plans.items() if each),
        sum(shard.size for shard in written.shards),
        measured,
    )


def _kept_pieces(plan: RowPlan, specials: Collection[int]) -> dict[int, list[int]]:
    """Each new token's pieces by their new ids, or none if the edit has removed one."""
    return {
        token: [plan.new_ids[old] for old in pieces] if plan.new_ids.keys() >= {*pieces} else []
        for token, pieces in plan.pieces.items()
        if token not in specials
    }


def _bare_config(source: ModelSource) -> dict[str, Any]:
    """AutoTokenizer would rebuild the tokenizer by a class that the config names."""
    return {key: value for key, value in source.config.items() if key != "tokenizer_class"}


def _check_specials(own: Encoder, new: Encoder) -> None:
    fix = "Edit the tokenizer that is loaded from the model's folder or hub name."
    before, after = own.token_strings, set(new.token_strings)
    if lost := [before[i] for i in sorted(own.specials.ids) if before[i] not in after]:
        raise ModelError(
            f"This tokenizer lacks the model's special tokens {', '.join(lost):.200}.", fix
        )

    def around(encoder: Encoder) -> list[str]:
        tokens, single = encoder.token_strings, encoder.specials.single
        return [*(tokens[i] for i in single.before), "TEXT", *(tokens[i] for i in single.after)]

    if around(own) != around(new):
        raise ModelError(
            f"The model reads a text as {' '.join(around(own))}, and this tokenizer gives "
            f"{' '.join(around(new))}.",
            fix,
        )


def _moved(
    source: ModelSource, own: Encoder, new: HuggingFaceEncoder, edited: Encoder, rows: int
) -> tuple[RowPlan, dict[str, dict[str, Any]], int]:
    """The new rows, the configs that go with them, and how far the positions move."""
    check_rows(own, rows, source.name)
    settings = {name: source.read_json(name) for name in filter(_SETTINGS.fullmatch, source.files)}
    settings[CONFIG] = _bare_config(source)
    config = configs.resolved(settings[CONFIG])
    if not configs.states_size(config, rows):
        raise ModelError(
            f"The config of {source.name!r} does not give the size of its vocabulary.",
            f'Add "vocab_size": {rows} to its config.json.',
        )
    named = {i for each in (config, *settings.values()) for i in configs.ids_named(each, rows)}
    plan = plan_rows(own, new, rows, named)
    # A special token that had no row may be named too.
    new_ids = plan.new_ids | {old: i for i, old in enumerate(old_ids(own, new)) if old >= 0}

    own_code = [name for name in source.files if name.endswith(".py") and "tokeniz" not in name]
    source.fetch(own_code := list(filter(COMPANIONS.fullmatch, own_code)))
    code = [*configs.library_code(config, rows), *(source.folder / name for name in own_code)]
    if not code and "model_type" in config:
        notify(
            "Neither transformers nor the folder has this model's code, so it was not checked.",
            "model-code-unchecked",
        )
    uses = configs.uses_in(code)
    if own.token_strings != new.token_strings:
        configs.check_uses(uses, new_ids.get, adds=bool(plan.pieces))

    def rewritten(each: Mapping[str, Any]) -> dict[str, Any]:
        return configs.rewritten(each, rows, len(plan.sources), new_ids.get)

    settings = {name: rewritten(each) for name, each in settings.items()}
    settings[CONFIG] = configs.reading_as(settings[CONFIG], rewritten(config))
    pad, old_pad = edited.specials.pad, text_setting(config, "pad_token_id")
    counts_from_pad = any(use.kind == "pad" for use in uses)
    kept_pad = None if own.specials.pad is None else new_ids.get(own.specials.pad)
    if pad is not None and pad not in (kept_pad, edited.specials.end):
        if counts_from_pad:
            notify(
                "This model counts positions from its old pad id, so its config keeps that id.",
                "old-pad-kept",
            )
        else:
            for name in settings.keys() & {CONFIG, "generation_config.json"}:
                settings[name]["pad_token_id"] = pad
    # A pad id that is written into the code has been checked not to move.
    is_fixed = any(use.kind == "fixed" and "padding_idx" in use.place for use in uses)
    shifts = counts_from_pad and isinstance(old_pad, int) and not is_fixed
    return plan, settings, new_ids.get(old_pad, old_pad) - old_pad if shifts else 0


def _positions_moved(
    tensors: Sequence[Tensor], shift: int, config: dict[str, Any]
) -> dict[str, RowPlan | None]:
    """The first token's position is the pad id plus one, so its row moves with that id."""
    limit = config.get("max_position_embeddings")
    # `position_ids` is only a count from 0, which transformers makes for itself.
    counts = [tensor for tensor in tensors if tensor.name.endswith("embeddings.position_ids")]
    tables = [tensor for tensor in tensors if "posi" in tensor.name and tensor not in counts]
    table = tables[0] if len(tables) == 1 else None
    if not (table and _POSITION_TABLE.fullmatch(table.name) and limit in (None, table.shape[0])):
        raise ModelError(
            "The edit moves the pad token, and this model counts positions from that id.",
            "Keep every token before the pad token.",
        )
    rows = config["max_position_embeddings"] = table.shape[0] + shift
    moved = RowPlan([max(row - shift, 0) for row in range(rows)])
    return {table.name: moved, **{tensor.name: None for tensor in counts}}


def _warn_of_other_stages(own: Encoder, new: Encoder, edited: Encoder) -> None:
    if is_recorded_ancestor(own, edited.origin):
        return
    theirs, ours = definition_of(own), definition_of(new)
    if theirs and ours and (stages := differing(stages_in(theirs), stages_in(ours))):
        notify(
            f"This tokenizer's {' and '.join(stages)} and the model's own are not the same. "
            "A diff of the two shows whether that changes any ids.",
            "pipeline-differs",
        )


def checked_target(folder: PathLike, source: ModelSource) -> Path:
    from huggingface_hub import constants

    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise SettingError(f"Cannot write a model to {folder!r:.60}.", "Name a new folder.")
    given, target = os.fspath(folder), Path(os.path.realpath(folder))
    guarded = {"the source model": source.folder, "the hub's cache": Path(constants.HF_HUB_CACHE)}
    for what, home in guarded.items():
        if any(same_file(home, place) for place in (target, *target.parents)):
            raise StorageError(
                f"{given!r} is inside {what}, which is never changed.", "Name a folder outside it."
            )
    home = home_of(target)
    if not (os.path.isdir(home) and os.access(home, os.R_OK | os.W_OK)):  # noqa: PTH112
        raise StorageError(
            f"Cannot write {given!r}.", "Name a new folder in an existing, writable one."
        )
    clear_stale_partials(home)
    if home == target and all(SCRATCH.fullmatch(path.name) for path in target.iterdir()):
        clear_stale_partials(target, seconds=0)
    if os.path.lexists(target) and (home != target or any(target.iterdir())):
        raise StorageError(f"{given!r} exists already.", "Name a new folder, or an empty one.")
    return target


def check_room_for(target: Path, size: int, source: ModelSource, download: int = 0) -> None:
    home = home_of(target)
    shares_disk = home.stat().st_dev == source.folder.stat().st_dev
    fix = "Free some space, or name a folder on another disk."
    check_room(home, size + download if shares_disk else size, fix)
