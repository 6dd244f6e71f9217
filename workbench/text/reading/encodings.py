"""Which encoding a file is in, told from its first bytes. A guess is announced."""

import codecs
import re

from workbench.errors import CorpusError, Message, NamedOption
from workbench.text.options import REPLACING
from workbench.text.sources import Input

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_UNPACK = "Unpack it, and give what it holds."
_EXPORT = "Save it as text, CSV or xlsx."
_FROM_PYTHON = "Save its table as Parquet, JSONL or CSV."
_AS_IT_IS = Message("Give it as a corpus, and leave out ", NamedOption("format"), ".")
# PNG, JPEG, GIF, WebP, BMP, TIFF, HEIC and AVIF. Each has bytes that no text begins with.
_IMAGE = (
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a.[\0-\x08].[\0-\x08]|RIFF.{4}WEBPVP8"
    rb"|BM.{4}\0{4}..\0\0[\x0c-\x7c]\0{3}|II\*\0|MM\0\*|\0{3}.ftyp(hei[cx]|mif1|avif)"
)
_SIGNATURES = (
    (rb"\x1f\x8b|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "a compressed archive", _UNPACK),
    (rb"(?s).{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"PK\x03\x04", "a zip archive or an Office document", _EXPORT),
    (rb"\xd0\xcf\x11\xe0", "an old or locked Office document", _EXPORT),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb"\{\\rtf1", "an RTF document", _EXPORT),
    (_IMAGE, "an image", _EXPORT),
    (rb"ARROW1\0|(?s:\xff{4}..\0\0\x10\0)", "an Arrow file", _FROM_PYTHON),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", _FROM_PYTHON),
    (rb"version https://git-lfs\S+\r?\noid ", "only a Git LFS pointer", "Run git lfs pull."),
    (rb"PAR1\x15", "a Parquet file", _AS_IT_IS),
)
_IF_TEXT = Message("Give a text file, or if it is one, name its ", NamedOption("encoding"), ".")
_WIDE = ("utf-16", "utf-32")
# ISO-2022-JP is written in ASCII's bytes, and so passes for UTF-8.
_JAPANESE_SHIFT = b"\x1b$B"
# Hardly any file is in these, but on a few words one of them often beats Windows-1252 by chance.
_RARE = (
    *("mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish", "hp-roman8"),
    *(f"cp{n}" for n in (720, 737, 775, 855, 856, 857, 858, *range(860, 866), 869, 1006, 1125)),
    *("koi8-t", "kz1048", "ptcp154", *(f"iso8859-{n}" for n in (3, 4, 10, 14, 16))),
)


def signed_kind(start: bytes) -> tuple[str, str] | None:
    """What the file is and the remedy, if its first bytes say that it is not text."""
    return next(((kind, fix) for mark, kind, fix in _SIGNATURES if re.match(mark, start)), None)


def foreign_kind(start: bytes) -> tuple[str, str] | None:
    """The same, for any file that is not text in any encoding."""
    if signed := signed_kind(start):
        return signed
    if b"\0" in start[:4096].partition(b"\n")[0] and not (_marked(start) or _wide(start)):
        return "a binary file", _IF_TEXT
    return None


def encoding_of(start: bytes, source: Input) -> str:
    name, given = source.name, source.options.encoding
    if not (given or "").startswith(_WIDE) and (foreign := foreign_kind(start)):
        raise CorpusError(f"{name!r} is {foreign[0]}, which cannot be read as text.", foreign[1])
    if marked := _marked(start):
        if given and not marked.startswith(given) and (given, marked) != (REPLACING, "utf-8"):
            source.notify(
                f"marked {marked}",
                f"Reading {name!r} as {marked}, not {given}, as its byte order mark says.",
            )
        elif given == REPLACING:
            return given
        return marked
    if given in _WIDE:
        return f"{given}{(_wide(start) or '-le')[-3:]}"
    if given:
        return given
    guess: str | None
    if b"\0" in start:
        # In any other encoding, a NUL byte is refused by its line.
        guess = _wide(start) or "utf-8"
    else:
        guess = "utf-8" if _is_mostly_utf8(start) else _detected(_telling_lines(start))
    if guess is None:
        raise CorpusError(f"{name!r} is a binary file, or its encoding cannot be told.", _IF_TEXT)
    if guess != "utf-8":
        said = f"Reading {name!r} as {guess}, which is a guess. If wrong, give "
        source.notify(f"guessed {guess}", Message(said, NamedOption("encoding"), "."))
    return guess


def _detected(content: bytes) -> str | None:
    import chardet

    found = chardet.detect(
        content,
        prefer_superset=True,
        compat_names=False,
        exclude_encodings=_RARE,
        no_match_encoding=None,
    )["encoding"]
    return codecs.lookup(found).name if found else None


def _marked(start: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS if start.startswith(mark)), None)


def _wide(start: bytes) -> str | None:
    found = _detected(start)
    return found if found and found.startswith(_WIDE) else None


def _is_mostly_utf8(start: bytes) -> bool:
    """Damaged UTF-8 is refused by its line. chardet would take it for a code page."""
    if start.isascii():
        return _JAPANESE_SHIFT not in start
    # A long start may stop in the middle of a character.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(start, len(start) < 4096)
    bad = text.count("\ufffd") - start.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * bad


def _telling_lines(start: bytes) -> bytes:
    """Lines beyond ASCII and their neighbours. Among many others, chardet sees only English."""
    lines = start.splitlines(True)
    near = (
        line for i, line in enumerate(lines) if not b"".join(lines[max(i - 1, 0) : i + 2]).isascii()
    )
    return b"".join(near) or start
