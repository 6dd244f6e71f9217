"""Vocabulary files inside gzip and zip, unpacked in memory and up to a limit."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath

from workbench.adapters.model_files import TEMPLATE_FOLDER
from workbench.errors import VocabularyError, first_line
from workbench.limits import current_limits

MOST_BYTES = 256 * 2**20
MOST_FILES = 1000
_GZIP, _ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
_CLUTTER = re.compile(r"\..*|(readme|licen[cs]e)(\..*)?|thumbs\.db|desktop\.ini", re.IGNORECASE)
_WEIGHTS = (".safetensors", ".bin", ".h5", ".msgpack", ".onnx", ".pt")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError)


def is_archive(content: bytes) -> bool:
    return content.startswith((_GZIP, *_ZIP))


def check_file_size(size: int, name: str) -> None:
    if size > _most_bytes():
        raise VocabularyError(
            f"{name!r} holds over {_most_bytes() // 2**20} MB, the most that a vocabulary may.",
            "Give the tokenizer's files alone.",
        )


def unpacked(content: bytes, name: str) -> dict[str, bytes]:
    """The archive's files by their names, with no folder in any but a named chat template's."""
    try:
        files = _gunzipped(content, name) if content.startswith(_GZIP) else _unzipped(content, name)
    except VocabularyError:
        raise
    # A password, or a method that Python lacks, is a RuntimeError.
    except (*_DAMAGE, RuntimeError, ValueError) as error:
        raise VocabularyError(
            f"{name!r} cannot be unpacked ({first_line(error)!r}).",
            "Download it again, or unpack it yourself.",
        ) from None
    if not files:
        raise VocabularyError(f"{name!r} has no tokenizer in it.", "Give another file.")
    if any(is_archive(file) or file[257:262] == b"ustar" for file in files.values()):
        raise VocabularyError(f"{name!r} holds another archive.", "Unpack it yourself.")
    return files


def _most_bytes() -> int:
    return min(MOST_BYTES, current_limits().whole_file_bytes)


def _gunzipped(content: bytes, name: str) -> dict[str, bytes]:
    with gzip.open(io.BytesIO(content)) as file:
        whole = file.read(_most_bytes() + 1)
    check_file_size(len(whole), name)
    return {name: whole}


def _unzipped(content: bytes, name: str) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members: dict[str, zipfile.ZipInfo] = {}
        for member in archive.infolist():
            path = member.filename.replace("\\", "/")
            own = PurePosixPath(path).name
            if path.endswith(("/", *_WEIGHTS)) or _CLUTTER.fullmatch(own):
                continue
            if PurePosixPath(path).parent.name == TEMPLATE_FOLDER:
                own = f"{TEMPLATE_FOLDER}/{own}"
            if own in members or len(members) == MOST_FILES:
                fault = f"two files named {own!r}" if own in members else f"over {MOST_FILES} files"
                raise VocabularyError(f"{name!r} holds {fault}.", "Zip one tokenizer alone.")
            # Only these are unpacked a bounded amount at a time.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise VocabularyError(f"{name!r} is zipped in a rare way.", "Unpack it yourself.")
            members[own] = member
        check_file_size(sum(member.file_size for member in members.values()), name)
        return {own: archive.open(m).read(m.file_size + 1) for own, m in members.items()}
