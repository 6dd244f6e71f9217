"""Where a model's files are, in a folder or on the hub, and what fetching them would take.

Locating a hub model fetches only small files: its tokenizer, its config and its shard index.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from workbench.errors import ModelError, SettingError, StorageError, first_line
from workbench.files import PathLike, read_file
from workbench.limits import current_limits, shown_bytes
from workbench.origin import Progress, ignore_progress
from workbench.tokenizers import deadline, hub, known_models
from workbench.tokenizers.hub_cache import Snapshot
from workbench.tokenizers.loading import is_name, load
from workbench.tokenizers.model_files import vocabularies_among
from workbench.tokens import Encoder

CONFIG = "config.json"
INDEX = "model.safetensors.index.json"
_WHOLE = "model.safetensors"
_SHARD = re.compile(r"\w[\w.+ -]*\.safetensors")
_PICKLE = re.compile(r".*\.(bin|pt|pth|ckpt|pkl|pickle)")
UNQUANTISED = "Use the model that it was made from, and quantise the result."


@dataclass(frozen=True)
class ModelSource:
    name: str
    # For a hub model, its snapshot in the cache, which is named after the commit.
    folder: Path
    # All of the model's files, fetched or not.
    files: tuple[str, ...]
    on_hub: bool = False

    @cached_property
    def config(self) -> dict[str, Any]:
        if CONFIG not in self.files:
            fix = "Give a whole model, as `save_pretrained` writes it."
            if "adapter_config.json" in self.files:
                fix = "Merge this adapter into its base model first."
            raise ModelError(f"{self.name!r} has no {CONFIG}.", fix)
        return self.read_json(CONFIG)

    @cached_property
    def index(self) -> dict[str, Any] | None:
        """None for weights in one file, which transformers prefers if there are both."""
        if _WHOLE in self.files or INDEX not in self.files:
            return None
        index = self.read_json(INDEX)
        places = index.get("weight_map")
        if not (places and isinstance(places, dict)):
            raise ModelError(f"{INDEX} of {self.name!r} has no weight_map.", "Download it again.")
        for shard in places.values():
            if not (isinstance(shard, str) and _SHARD.fullmatch(shard) and shard in self.files):
                raise ModelError(
                    f"{self.name!r} lacks {shard!r:.80}, which its index lists.",
                    "Put every safetensors shard beside the index.",
                )
        return index

    @cached_property
    def safetensors(self) -> list[str]:
        if self.index is None and _WHOLE not in self.files:
            raise self._no_safetensors()
        return sorted(set(self.index["weight_map"].values())) if self.index else [_WHOLE]

    @cached_property
    def shards(self) -> list[str]:
        """The files to rewrite. Those that cannot be are refused here, before any fetching."""
        files = self.safetensors
        parts = [self.config, *(part for part in self.config.values() if isinstance(part, dict))]
        if any(part.get(key) for part in parts for key in ("quantization_config", "quantization")):
            raise ModelError(f"{self.name!r} is quantised.", UNQUANTISED)
        return files

    @property
    def pinned(self) -> str | Path:
        """What `locate` takes to give these very files again."""
        return f"{self.name}@{self._commit}" if self.on_hub else self.folder

    def tokenizer(self) -> Encoder:
        if not vocabularies_among(self.files):
            raise ModelError(
                f"{self.name!r} has no tokenizer, so it is unknown which token each row is for.",
                "Put the tokenizer that the model was trained with in its folder.",
            )
        return load(self.pinned)

    def read_json(self, file: str) -> dict[str, Any]:
        self.fetch([file])
        try:
            document = json.loads(read_file(self.folder / file))
        except (ValueError, RecursionError) as error:
            problem = first_line(error)
        else:
            if isinstance(document, dict):
                return document
            problem = "it is not a JSON object"
        raise ModelError(f"{file} of {self.name!r} is broken: {problem}.", "Download it again.")

    def size_of(self, files: Iterable[str]) -> int:
        return sum(map(self._size, files))

    def unfetched(self, files: Iterable[str]) -> list[str]:
        return [file for file in files if self.on_hub and not (self.folder / file).is_file()]

    def fetch(self, files: Iterable[str], progress: Progress = ignore_progress) -> None:
        """Bring the files into the cache, at the commit that the tokenizer came from."""
        if not (wanted := self.unfetched(files)):
            return
        total = self.size_of(wanted)
        check_room(self.folder, total, "Free some space, or set HF_HOME to a folder that has room.")
        done = 0
        for file in wanted:
            self._download(file, progress, done, max(total, 1))
            done += self._size(file)

    @cached_property
    def _hub_sizes(self) -> dict[str, int]:
        return {}

    def _size(self, file: str) -> int:
        if not self.unfetched([file]):
            return (self.folder / file).stat().st_size
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        if file not in self._hub_sizes:
            ask = partial(get_hf_file_metadata, hf_hub_url(self.name, file, revision=self._commit))
            with _asking_hub(self.name, self._commit, file):
                self._hub_sizes[file] = deadline.within(deadline.CONTACT_SECONDS, ask).size or 0
        return self._hub_sizes[file]

    @property
    def _commit(self) -> str:
        return self.folder.name

    def _download(self, file: str, progress: Progress, before: int, total: int) -> None:
        stops: list[BaseException] = []
        furthest = 0

        def received(so_far: int, _: int) -> None:
            nonlocal furthest
            # A download that is tried again may start from nothing.
            furthest = max(furthest, so_far)
            try:
                progress(f"Fetching {file}", min((before + furthest) / total, 1))
            except BaseException as stop:
                stops.append(stop)
                raise

        try:
            with _asking_hub(self.name, self._commit, file):
                hub.download(self.name, self._commit, file, received)
        finally:
            # The caller cancelled, which must not be reported as a failure of the hub.
            if stops:
                raise stops[0] from None

    def _no_safetensors(self) -> ModelError:
        if any(file.endswith(".gguf") for file in self.files):
            return ModelError(f"{self.name!r} has its weights as GGUF.", UNQUANTISED)
        if others := [file for file in self.files if _SHARD.fullmatch(file)]:
            return ModelError(
                f"{self.name!r} has {others[0]}, but neither {_WHOLE} nor {INDEX}.",
                "Give a whole model, as `save_pretrained` writes it.",
            )
        if pickled := next(filter(_PICKLE.fullmatch, self.files), None):
            return ModelError(
                f"{self.name!r} has only pickled weights ({pickled}), and opening those can run "
                "code.",
                "If you trust them, load the model and `save_pretrained` it as safetensors.",
            )
        return ModelError(f"{self.name!r} has no weights.", f"Give a model that has {_WHOLE}.")


def locate(model: PathLike) -> ModelSource:
    """A folder, or a hub model as NAME or NAME@REVISION. Every use of weights starts here."""
    if not current_limits().model_weights:
        raise SettingError(
            "A classroom does not fetch or read a model's weights.",
            "Download the tokenizer, and run the workbench on your own computer.",
        )
    if not isinstance(model, str | os.PathLike) or not os.fspath(model):
        raise SettingError(f"{model!r:.60} is not a model.", "Give its folder or its hub name.")
    if isinstance(model, str) and is_name(model) and (found := hub.NAME.fullmatch(model)):
        _refuse_short_name(found["name"])
        return _on_hub(found["name"], found["revision"])
    if not os.path.isdir(model):  # noqa: PTH112
        raise SettingError(
            f"{os.fspath(model)!r} is not a folder.", "Give the model's folder or its hub name."
        )
    return ModelSource(os.fspath(model), Path(model), _files_in(Path(model)))


def _refuse_short_name(name: str) -> None:
    """A family's sizes share a tokenizer, so "qwen3" does not say which weights to download."""
    # The hub has a "gpt2" of its own.
    if name != "gpt2" and (known := known_models.find(name)):
        example = f", such as {known.loaded_as}" if "/" in known.loaded_as else ""
        raise SettingError(
            f"{name!r} names a tokenizer, and not one model's weights.",
            f"Give the model's folder or its full hub name{example}.",
        )


def download_size(model: PathLike) -> int:
    """The bytes of weights still to be fetched: 0 for a folder, or once they are cached."""
    source = locate(model)
    return source.size_of(source.unfetched(source.shards))


def check_room(folder: Path, needed: int, fix: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise StorageError(
            f"{shown_bytes(needed)} must be written in {os.fspath(folder)!r}, and its disk has "
            f"{shown_bytes(free)} free.",
            fix,
        )


def _on_hub(name: str, revision: str | None) -> ModelSource:
    from huggingface_hub import model_info

    cached = Snapshot(hub.snapshot(name, revision))
    listing = cached.kept_listing()
    if listing is None:
        with _asking_hub(name, revision, _WHOLE):
            try:
                ask = partial(model_info, name, revision=cached.root.name)
                siblings = deadline.within(deadline.CONTACT_SECONDS, ask).siblings
                listing = [file.rfilename for file in siblings or ()]
                cached.keep_listing(listing)
            except Exception:
                # Files that another library cached still work while the hub is unreachable.
                listing = list(_files_in(cached.root))
                if not {_WHOLE, INDEX}.intersection(listing):
                    raise
    return ModelSource(name, cached.root, tuple(listing), on_hub=True)


def _files_in(folder: Path) -> tuple[str, ...]:
    paths = sorted([*folder.glob("*"), *folder.glob("[!.]*/*")])
    return tuple(path.relative_to(folder).as_posix() for path in paths if path.is_file())


@contextmanager
def _asking_hub(name: str, revision: str | None, file: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise hub.refusal(error, name, revision, [file]) from None
