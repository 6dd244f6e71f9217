"""Reading and writing whole files, with failures in plain words and no half-written results."""

import os
import secrets
from collections.abc import Iterator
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
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is wholly on disk."""
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{secrets.token_hex(8)}.partial"
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            raise StorageError(f"{os.fspath(path)!r} is not an ordinary file. Name another path.")
        with scratch.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise StorageError(
            f"Cannot write {os.fspath(path)!r}: {error.strerror}. "
            "Choose a file in a folder that exists, is writable and has room."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_file(path: PathLike, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
