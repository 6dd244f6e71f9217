"""From what the user named to single files: folders, globs and zip archives are opened out."""

import glob
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, cast

from workbench.errors import CorpusError, StorageError, notify
from workbench.text.options import listed
from workbench.text.reading.decompression import Unpacking, check_unpacked, refusing_damage
from workbench.text.reading.encodings import foreign_kind
from workbench.text.reading.formats import PARQUET, TABLE_SUFFIXES, ZIP, is_plainly_text
from workbench.text.sources import Configured, FolderFile, Input, Source, Upload, bare, shown_name

_JUNK = re.compile(
    r"\..*|~\$.*|.*~|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|_SUCCESS", re.IGNORECASE
)
_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e|copying)(\.(md|txt|rst))?|dataset_(infos?|dict)\.json", re.IGNORECASE
)
# Reading the index again for each member would take long, but an open archive costs a handle.
_MEMBERS_TO_STAY_OPEN = 50
# A name to show, a path, and whether it is known to be an ordinary file.
_Found = tuple[str, str, bool]


def files_of(source: Source) -> list[Input]:
    """Each file that the source stands for, in a fixed order, and ready to be read many times."""
    given, path = Input(source), bare(source)
    if isinstance(path, Upload) or (paths := _paths(os.fspath(path))) is None:
        members = _members(given.repeatable())
        return [given] if members is None else _readable(members, given.name)
    files: list[Input] = []
    for name, found, is_file in paths:
        file: Input
        if is_file:
            file = FolderFile(given, found, name)
            if (text := file.short_text()) and is_plainly_text(text, file.suffix):
                file.is_plain, file.encoding = True, "utf-8"
        else:
            file = Input(
                Configured(Path(found), given.options, given.named_columns), shown_name(name)
            )
        members = None if file.is_plain or file.is_pipe else _members(file)
        files += [file] if members is None else members
    return _readable(files, given.name)


def _paths(given: str) -> list[_Found] | None:
    """What is under a folder or a glob, in order of name. None for anything else."""
    if given != "-" and os.path.isdir(given):  # noqa: PTH112
        return list(_walk(given, Path(given).name))
    if os.path.lexists(given) or not (magic := re.search(r"[*?\[]", given)):
        return None
    root, found = Path(given[: magic.end()]).parent, set[_Found]()
    # Plain strings, since making a Path takes longer than reading a short file.
    depth = len(root.parts)
    for match in glob.glob(given, recursive=True):  # noqa: PTH207
        parts = [part for part in match.replace(os.sep, "/").split("/") if part not in ("", ".")]
        parts = parts[depth - (root.anchor == os.sep) :]
        if not any(part != ".." and _JUNK.fullmatch(part) for part in parts):
            name, is_file = "/".join(parts), os.path.isfile(match)  # noqa: PTH113
            is_folder = not is_file and Path(match).is_dir()
            found.update(_walk(match, name) if is_folder else [(name, match, is_file)])
    if not found:
        raise StorageError(f"Cannot read {given!r}: no file matches it.", "Check the path.")
    return sorted({each[0]: each for each in found}.values(), key=lambda each: each[0].split("/"))


def _walk(folder: str, name: str) -> Iterator[_Found]:
    try:
        with os.scandir(folder) as entries:
            kept = {entry.name: entry for entry in entries if not _JUNK.fullmatch(entry.name)}
        for last in sorted(kept):
            entry, inner = kept[last], f"{name}/{last}" if name else last
            # A link to a folder could lead in a circle, so it is skipped by name later.
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, inner)
            else:
                yield inner, entry.path, entry.is_file(follow_symlinks=False)
    except OSError as error:
        raise StorageError(
            f"Cannot read {folder!r}: {error.strerror}.",
            "Check its permissions.",
        ) from error


def _is_junk(path: PurePath) -> bool:
    return any(part != ".." and _JUNK.fullmatch(part) for part in path.parts)


def _readable(files: Sequence[Input], holder: str) -> list[Input]:
    has_tables = any(file.suffix in TABLE_SUFFIXES for file in files)
    kept, skipped = [], []
    for file in files:
        if has_tables and _ABOUT_THE_DATA.fullmatch(file.name.rpartition("/")[2]):
            skipped.append(file.name)
        elif file.is_plain or _holds_text(file):
            kept.append(file)
        else:
            skipped.append(file.name)
    if not kept:
        found = f", only {listed(skipped)}" if skipped else ""
        raise CorpusError(f"{holder!r} has no text files or tables{found}.", "Give one that has.")
    if skipped:
        notify(f"Skipped what is not text or is not data in {holder!r}: {listed(skipped)}.")
    return kept


def _holds_text(file: Input) -> bool:
    if file.is_pipe or not (start := file.start(4096)):
        return False
    if start.startswith(ZIP):
        return "xl/workbook.xml" in _names(file)
    # A damaged table or text file is refused when it is read, rather than left out.
    expected = file.suffix in (*TABLE_SUFFIXES, ".txt") or start.startswith(PARQUET)
    return expected or foreign_kind(start) is None


@contextmanager
def open_zip(file: Input) -> Iterator[zipfile.ZipFile]:
    with file.open_seekable() as stream:
        with refusing_damage(file.name, "a zip archive or an xlsx workbook"):
            archive = zipfile.ZipFile(cast(IO[bytes], stream))
        with archive:
            yield archive


def _names(file: Input) -> list[str]:
    with open_zip(file) as archive:
        return archive.namelist()


def _members(file: Input) -> list[Input] | None:
    """None unless it is a plain zip archive. Office documents are zip archives too."""
    if not file.start(4).startswith((ZIP, b"PK\x05\x06")):
        return None
    with open_zip(file) as archive:
        if {"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(archive.namelist()):
            return None
        entries = [
            entry
            for entry in archive.infolist()
            if not entry.filename.endswith("/") and not _is_junk(PurePosixPath(entry.filename))
        ]
    if any(entry.flag_bits & 1 for entry in entries):
        raise CorpusError(f"{file.name!r} needs a password.", "Unpack it, and give the folder.")
    size = sum(entry.file_size for entry in entries)
    packed_size = sum(entry.compress_size for entry in entries)
    check_unpacked(file.name, size, packed_size, file.limits.unpacked_bytes)
    entries.sort(key=lambda entry: entry.filename.split("/"))
    shared = _OpenArchive(file) if len(entries) > _MEMBERS_TO_STAY_OPEN else None
    return [_Member(file, entry, size, shared) for entry in entries]


class _OpenArchive:
    def __init__(self, file: Input) -> None:
        self._file, self._stack = file, ExitStack()
        self.archive = self._stack.enter_context(open_zip(file))

    def __reduce__(self) -> tuple[type, tuple[Input]]:
        return _OpenArchive, (self._file,)

    def __del__(self) -> None:
        self._stack.close()


class _Member(Input):
    def __init__(
        self, holder: Input, entry: zipfile.ZipInfo, total: int, shared: _OpenArchive | None
    ) -> None:
        upload = Upload(f"{holder.name}/{entry.filename}", b"")
        super().__init__(Configured(upload, holder.options, holder.named_columns))
        self._holder, self._entry, self._shared = holder, entry, shared
        # Members that are packed themselves divide the archive's allowance between them.
        share = holder.limits.unpacked_bytes * entry.file_size // max(total, 1)
        self.limits = replace(holder.limits, unpacked_bytes=max(share, 1))

    @property
    def path(self) -> str | None:
        return self._holder.path

    @property
    def size(self) -> int:
        return self._entry.file_size

    @contextmanager
    def open_stored(self) -> Iterator[io.BufferedIOBase]:
        with ExitStack() as stack:
            shared = self._shared
            archive = shared.archive if shared else stack.enter_context(open_zip(self._holder))
            with refusing_damage(self.name, "in a zip archive"):
                stream = stack.enter_context(archive.open(self._entry))
            yield io.BufferedReader(Unpacking(stream, self.name))
