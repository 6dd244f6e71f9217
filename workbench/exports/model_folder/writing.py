"""The files of an adapted model, and writing them."""

import json
import math
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.exports.model_folder.rows import NewShard, RowPlan
from workbench.origin import Progress
from workbench.tokenizers.model_files import TEMPLATE_FOLDER
from workbench.weights.embeddings import VocabularyTensors
from workbench.weights.source import CONFIG, INDEX, ModelSource

# What a model needs beside its weights and tokenizer, sentence-transformers' modules among it.
COMPANIONS = re.compile(
    r"(LICEN[CS]E|NOTICE)[\w.-]*|(modules|sentence_bert_config|config_sentence_transformers)\.json"
    rf"|chat_template\.(jinja|json)|{TEMPLATE_FOLDER}/[\w.-]+\.jinja|(\w+/)*\w[\w.-]*\.py"
    r"|\d+_(Pooling|Dense|LayerNorm|Normalize)/(config\.json|model\.safetensors)"
)


@dataclass(frozen=True)
class NewFolder:
    source: ModelSource
    shards: list[NewShard]
    # By the name of their files: the configs, and the tokenizer.
    settings: Mapping[str, Mapping[str, Any]]
    tokenizer: Mapping[str, bytes]

    @property
    def size(self) -> int:
        companions = self.source.size_of(filter(COMPANIONS.fullmatch, self.source.files))
        return (
            sum(shard.size for shard in self.shards)
            + companions
            + sum(map(len, self._files().values()))
        )

    def write(self, folder: Path, report: Progress) -> None:
        total, written = sum(shard.size for shard in self.shards), 0

        def advance(size: int) -> None:
            nonlocal written
            written += size
            report("Writing the weights", written / total)

        for shard in self.shards:
            (path := folder / shard.old.path.name).unlink(missing_ok=True)
            shard.write(path, advance)
        for name in filter(COMPANIONS.fullmatch, self.source.files):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.source.folder / name, folder / name)
        for name, content in self._files().items():
            (folder / name).write_bytes(content)

    def with_fitted(self, found: VocabularyTensors, plan: RowPlan, rows: Any) -> "NewFolder":
        """Given `FittedRows`. Input and output rows now differ, so a tied model is untied."""
        first = found.all[0]
        added = [] if found.outputs else [replace(first, name=rows.head)]
        inputs = {tensor.name: replace(plan, fitted=rows.inputs) for tensor in found.inputs}
        outputs = {t.name: replace(plan, fitted=rows.outputs) for t in found.outputs or added}
        if not found.inputs:
            added = [replace(first, name=rows.embedding)]
            inputs = {rows.embedding: replace(plan, fitted=rows.inputs)}
        shards = [
            NewShard(
                replace(old, tensors=(*old.tensors, *(added if first in old.tensors else ()))),
                {**shard.plans, **inputs, **outputs},
            )
            for shard in self.shards
            for old in [shard.old]
        ]
        settings = {**self.settings, CONFIG: _untied(self.settings[CONFIG])}
        return replace(self, shards=shards, settings=settings)

    def _files(self) -> dict[str, bytes]:
        settings = dict(self.settings)
        if old := self.source.index:
            metadata = dict(old["metadata"]) if isinstance(old.get("metadata"), dict) else {}
            metadata["total_size"] = sum(shard.size for shard in self.shards)
            if "total_parameters" in metadata:
                shapes = (shape for shard in self.shards for shape in shard.shapes.values())
                metadata["total_parameters"] = sum(map(math.prod, shapes))
            places = {t.name: shard.old.path.name for shard in self.shards for t in shard.shapes}
            weight_map = dict(sorted(places.items()))
            settings[INDEX] = {**old, "metadata": metadata, "weight_map": weight_map}
        return {**self.tokenizer, **{name: as_json(each) for name, each in settings.items()}}


def _untied(config: Mapping[str, Any]) -> dict[str, Any]:
    text = {"text_config": _untied(config["text_config"])} if config.get("text_config") else {}
    return {**config, **text, "tie_word_embeddings": False}


def as_json(content: Mapping[str, Any]) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
