"""Reading and writing whole files, with failures in plain words and no half-written results."""

import glob
import os
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from workbench.errors import StorageError

PathLike = str | os.PathLike[str]
_SCRATCH = re.compile(r"\.[0-9a-f]{16}\.partial")
_STALE_SECONDS = 3600


def read_file(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise StorageError(
            f"Cannot read {os.fspath(path)!r}: {error.strerror}. Check the path and permissions."
        ) from error


@contextmanager
def replacing_all() -> Iterator[Callable[[PathLike], BinaryIO]]:
    """Give a way to open files, which take their places only once all are wholly on disk."""
    opened: list[tuple[BinaryIO, Path, Path]] = []
    latest: PathLike = ""

    def open_new(path: PathLike) -> BinaryIO:
        nonlocal latest
        latest, target = path, Path(os.path.realpath(path))
        if target.exists() and not target.is_file():
            raise StorageError(f"{os.fspath(path)!r} is not an ordinary file. Name another path.")
        scratch = target.parent / f".{secrets.token_hex(8)}.partial"
        opened.append((scratch.open("xb"), scratch, target))
        return opened[-1][0]

    try:
        yield open_new
        for file, _, _ in opened:
            file.flush()
            os.fsync(file.fileno())
            file.close()
        _move_all([(scratch, target) for _, scratch, target in opened])
    except OSError as error:
        raise StorageError(
            f"Cannot write {os.fspath(latest)!r}: {error.strerror or error}. "
            "Choose a file in a folder that exists, is writable and has room."
        ) from error
    finally:
        for file, scratch, _ in opened:
            with suppress(OSError):
                file.close()
            with suppress(OSError):
                scratch.unlink()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """One move is atomic. Of several, the old files stand aside until the last has been made."""
    if len(moves) == 1:
        moves[0][0].replace(moves[0][1])
        return
    try:
        for scratch, target in moves:
            with suppress(FileNotFoundError):
                target.replace(scratch.with_suffix(".old"))
            scratch.replace(target)
    except BaseException:
        for scratch, target in moves:
            if scratch.with_suffix(".old").exists():
                scratch.with_suffix(".old").replace(target)
            elif not scratch.exists():
                target.unlink()
        raise
    for scratch, _ in moves:
        scratch.with_suffix(".old").unlink(missing_ok=True)


def clear_stale_partials(folder: Path) -> None:
    """Remove what killed saves left. A recent file may be one that is still being written."""
    for path in folder.glob(".*.partial"):
        with suppress(OSError):
            if (
                _SCRATCH.fullmatch(path.name)
                and time.time() - path.stat().st_mtime > _STALE_SECONDS
            ):
                path.unlink()


def files_at(path: PathLike) -> Iterator[str]:
    """The ordinary files that a path, folder or pattern names. A folder's hidden ones are not."""
    name = os.fspath(path)
    for match in [name] if os.path.lexists(name) else glob.iglob(name, recursive=True):  # noqa: PTH207
        if os.path.isfile(match):  # noqa: PTH113
            yield match
        for folder, folders, names in os.walk(match):
            folders[:] = [each for each in folders if not each.startswith(".")]
            inside = (Path(folder, each) for each in names if not each.startswith("."))
            yield from map(str, filter(os.path.isfile, inside))


def same_file(one: PathLike, other: PathLike) -> bool:
    """Whether both lead to one file that exists, through links too."""
    with suppress(OSError, ValueError):
        return Path(one).samefile(other)
    return False


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    if any(same_file(output, file) for given in inputs for file in files_at(given)):
        raise StorageError(f"The output {os.fspath(output)!r} is also an input. Name another.")


def write_file(path: PathLike, content: bytes) -> None:
    with replacing_all() as open_new:
        open_new(path).write(content)
