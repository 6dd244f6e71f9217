"""The names of an export's files, and what to do about files that already have them."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from workbench.batches.dataset import MODES, WHOLE
from workbench.batches.writers import ARRAY_FORMATS
from workbench.errors import SettingError, StorageError, notify
from workbench.files import files_at, same_file
from workbench.text.sources import Source, Upload, bare


def split_path(path: Path, split: str) -> Path:
    return path if split == WHOLE else path.with_suffix(f".{split}{path.suffix}")


def labels_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.labels.json")


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.json")


def check_output(path: Path, inputs: Sequence[Source | None]) -> None:
    if path.suffix.lower() not in ARRAY_FORMATS:
        raise SettingError(
            f"The extension of {path.name!r} names no array format.",
            f"End it in one of {', '.join(ARRAY_FORMATS)}.",
        )
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise StorageError(f"There is no folder {str(path.parent)!r}.", "Make it, or name another.")
    paths = [each for each in map(bare, filter(None, inputs)) if not isinstance(each, Upload)]
    files = [file for each in paths for file in files_at(each)]
    for target in (*_possible_files(path), manifest_path(path)):
        if any(same_file(target, file) for file in files):
            raise SettingError(
                f"The output {target.name!r} is also an input.",
                "Choose another output name.",
            )


def earlier_files(path: Path) -> set[str]:
    """The names that the manifest of an earlier export to this path lists."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if manifest_path(path).is_file():
            manifest = json.loads(manifest_path(path).read_bytes())
            return {manifest["labels_file"], *(s["file"] for s in manifest["splits"].values())}
    return set()


def clear_stale(path: Path, earlier: set[str], written: Iterable[Path]) -> None:
    """An old test split beside a new training split would leak rows from one to the other."""
    for stale in sorted(set(_possible_files(path)) - set(written)):
        if not os.path.lexists(stale):
            continue
        # With a manifest of its own, it has since become another export.
        if stale.name in earlier and (stale == path or not manifest_path(stale).exists()):
            with suppress(OSError):
                stale.unlink()
                notify(f"Removed {stale.name!r}, a part of the export that this one replaces.")
                continue
        notify(f"{stale.name!r} was there already, and is not part of this export.")


def _possible_files(path: Path) -> list[Path]:
    return [*(split_path(path, split) for split in MODES), labels_path(path)]
