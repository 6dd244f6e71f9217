"""The lines of a UTF-8 file, a block at a time. Anything that is not such a file is refused."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from workbench.errors import CorpusError
from workbench.text.sources import Input

_READ_BYTES = 1 << 16
_UNPACK = "Unpack it first."
_EXPORT = "Save its text as a UTF-8 text or CSV file."
_SIGNATURES = (
    (rb"\x1f\x8b", "a gzip archive", _UNPACK),
    (rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd", "a compressed archive", _UNPACK),
    (rb"PK\x03\x04", "a zip archive or an Office document", _EXPORT),
    (rb"\xd0\xcf\x11\xe0", "an Office document", _EXPORT),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb"\{\\rtf1", "an RTF document", _EXPORT),
    (rb"PAR1\x15", "a Parquet file", _EXPORT),
    (rb"\xff\xfe\0\0|\0\0\xfe\xff", "in UTF-32", "Save it as UTF-8."),
    (rb"\xff\xfe|\xfe\xff|([^\0]\0){4}|(\0[^\0]){4}", "in UTF-16", "Save it as UTF-8."),
)


def line_blocks(source: Input) -> Iterator[list[str]]:
    """Every line without its line end, blank ones too, as soon as it can be read."""
    for text, line_end in _texts(source):
        if line_end == "\n" and "\r" in text:
            text = text.replace("\r\n", "\n")
        lines = text.split(line_end)
        if not lines[-1]:
            lines.pop()
        yield lines


def lines_with_ends(source: Input) -> Iterator[str]:
    """Lines as the csv module wants them, so that a line break inside a cell stays as it is."""
    return chain.from_iterable(io.StringIO(text, newline="") for text, _ in _texts(source))


def _texts(source: Input) -> Iterator[tuple[str, str]]:
    """Runs of whole lines, each with the file's line end."""
    with source.open() as file:
        start = file.readline(_READ_BYTES)
        _refuse_other_formats(start, source.name)
        while b"\n" not in start and b"\r" not in start[:-1] and (more := file.read(len(start))):
            start += more
        if not start.endswith(b"\n"):
            start += file.readline(16 * _READ_BYTES)
        # A stray CR is text, unless CR is how this file ends its lines.
        line_end = b"\r" if b"\n" not in start else b"\n"
        block = start.removeprefix(codecs.BOM_UTF8)
        unfinished: list[bytes] = []
        line = 1
        while True:
            if cut := block.rfind(line_end) + 1:
                whole = b"".join([*unfinished, block[:cut]])
                yield _decoded(whole, source.name, line, line_end), line_end.decode()
                line += whole.count(line_end)
                unfinished = []
            unfinished.append(block[cut:])
            if not (block := file.read1(_READ_BYTES)):
                break
        if last := b"".join(unfinished):
            yield _decoded(last, source.name, line, line_end), line_end.decode()


def _refuse_other_formats(start: bytes, name: str) -> None:
    for signature, kind, remedy in _SIGNATURES:
        if re.match(signature, start):
            raise CorpusError(f"{name!r} is {kind}, which cannot be read. {remedy}")
    if b"\0" in start:
        raise CorpusError(f"{name!r} is a binary file, not text. Give a UTF-8 text or CSV file.")


def _decoded(content: bytes, name: str, first_line: int, line_end: bytes) -> str:
    if (position := content.find(b"\0")) >= 0:
        fault, remedy = "has a NUL byte, as binary files do", "Give a UTF-8 text or CSV file."
    else:
        try:
            return content.decode()
        except UnicodeDecodeError as error:
            position = error.start
            fault = f"is not UTF-8 (byte 0x{content[position]:02X})"
            remedy = "If the file is text and not binary, save it as UTF-8."
    line = first_line + content.count(line_end, 0, position)
    raise CorpusError(f"Line {line:,} of {name!r} {fault}. {remedy}")
