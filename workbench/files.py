"""Reading and writing whole files, with failures in plain words and no half-written results."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from workbench.errors import StorageError

PathLike = str | os.PathLike[str]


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
        for _, scratch, target in opened:
            scratch.replace(target)
    except OSError as error:
        raise StorageError(
            f"Cannot write {os.fspath(latest)!r}: {error.strerror}. "
            "Choose a file in a folder that exists, is writable and has room."
        ) from error
    finally:
        for file, scratch, _ in opened:
            with suppress(OSError):
                file.close()
            with suppress(OSError):
                scratch.unlink()


def write_file(path: PathLike, content: bytes) -> None:
    with replacing_all() as open_new:
        open_new(path).write(content)
