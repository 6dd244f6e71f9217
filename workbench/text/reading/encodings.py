"""Which encoding a file is in, told from its first bytes. A guess is announced or refused."""

import codecs
import re
from collections import Counter
from contextlib import suppress

from workbench.errors import CorpusError
from workbench.text.options import REPLACING, option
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
_AS_IT_IS = f"Give it as a corpus, and leave out {option('format')}."
_SIGNATURES = (
    (rb"\x1f\x8b|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "a compressed archive", _UNPACK),
    (rb"(?s).{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"PK\x03\x04", "a zip archive or an Office document", _EXPORT),
    (rb"\xd0\xcf\x11\xe0", "an old or locked Office document", _EXPORT),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb"\{\\rtf1", "an RTF document", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff", "a binary image", _EXPORT),
    (rb"ARROW1\0|(?s:\xff{4}..\0\0\x10\0)", "an Arrow file", _FROM_PYTHON),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", _FROM_PYTHON),
    (rb"version https://git-lfs\S+\r?\noid ", "only a Git LFS pointer", "Run git lfs pull."),
    (rb"PAR1\x15", "a Parquet file", _AS_IT_IS),
)
_CONTROLS = re.compile(r"[\0-\x08\x0e-\x19\x1c-\x1f]")
_WESTERN = ("àâæçéèêëîïôœùûü", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åäöé", "æøåé")
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ")
# Latin code pages differ in a few letters, too few for statistics on a short file. So a reading
# counts if its letters are those of one language.
_ALPHABETS = {
    "cp1252": (*_WESTERN, "áðéíóúýþæö", "äöõüšž"),
    "cp1250": _CENTRAL,
    "iso8859-2": _CENTRAL,
    "cp1254": ("çğıİöşüâîû",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
    "mac-roman": _WESTERN,
    "cp850": _WESTERN,
}
_SIGNS = "\xa0\xad‘’‚“”„–—…•€£¥¢©®™°±×÷§¶·«»‹›¿¡ºª²³µ¼½¾´†‰"
_MISPLACED = re.compile(
    r"[^\W\d_][‚„£¥¢©±×÷§¶¿¡³¼½¾†‰‹›][^\W\d_]|[a-z][‚„À-ÖØ-ÞŠŽŒŸ]|[À-ÖØ-öø-ſ]{5}"
)
_OTHER_SCRIPTS = (
    *("cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
)
_FEWEST_TELLING_BYTES = 20
_STRAY_SHARE = 0.02


def signed_kind(start: bytes) -> tuple[str, str] | None:
    """What the file is and the remedy, if its first bytes say that it is not text."""
    return next(((kind, fix) for mark, kind, fix in _SIGNATURES if re.match(mark, start)), None)


def foreign_kind(start: bytes) -> tuple[str, str] | None:
    """The same, for any file that is not text in any encoding."""
    if signed := signed_kind(start):
        return signed
    if b"\0" in start[:4096].partition(b"\n")[0] and not (_marked(start) or _wide(start)):
        return "a binary file", f"Give a text file, or if it is one, name its {option('encoding')}."
    return None


def encoding_of(start: bytes, source: Input) -> str:
    name, given = source.name, source.options.encoding
    wide = given is not None and given.startswith(("utf-16", "utf-32"))
    if not wide and (foreign := foreign_kind(start)):
        raise CorpusError(f"{name!r} is {foreign[0]}, which cannot be read as text. {foreign[1]}")
    if marked := _marked(start):
        if given and not marked.startswith(given) and (given, marked) != (REPLACING, "utf-8"):
            source.notify(
                f"marked {marked}",
                f"Reading {name!r} as {marked}, not {given}, as its byte order mark says.",
            )
        elif given == REPLACING:
            return given
        return marked
    if given in ("utf-16", "utf-32"):
        return given + (_wide(start) or "-le")[-3:]
    if given:
        return given
    guess = _wide(start) or ("iso2022_jp" if start.isascii() and b"\x1b$B" in start else None)
    if not guess:
        # Bytes of another encoding seldom form UTF-8 by chance. Damage is refused by its line.
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(start)
        bad = text.count("\ufffd") - start.count("\ufffd".encode())
        good = len(text) - len(text.encode("ascii", "ignore")) - bad
        if not bad and not good and re.search(rb"[a-z][\xe0-\xef]\Z", start[-2:]):
            bad = int(len(start) < 4096)
        if good >= bad or b"\0" in start:
            return "utf-8"
        guess = _legacy(start, name)
    source.notify(
        f"guessed {guess}",
        f"Reading {name!r} as {guess}, which is a guess. If wrong, give {option('encoding')}.",
    )
    return guess


def _marked(start: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS if start.startswith(mark)), None)


def _wide(start: bytes) -> str | None:
    """UTF-16 or UTF-32 with no mark, where spaces and line ends show the order of the bytes."""
    if (start := start[:4096]).count(0) < 2:
        return None
    plain = {}
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        with suppress(UnicodeError):
            text = codecs.getincrementaldecoder(encoding)().decode(start)
            if text and not _CONTROLS.search(text):
                plain[encoding] = len(text.encode("ascii", "ignore")) / len(text)
    best = max(plain, key=plain.__getitem__, default=None)
    return best if best and plain[best] > 0.02 else None


def _legacy(start: bytes, name: str) -> str:
    lines = start.splitlines()
    if len(start) > 4096 and lines[1:] and not all(map(bytes.isascii, lines[:-1])):
        lines.pop()  # It may stop in the middle of a character.
    sample = b"\n".join([line for line in lines if not line.isascii()][:2000])
    controls = len(_CONTROLS.findall(sample.decode("latin-1")))
    if controls > 1 + len(sample) / 200:
        raise CorpusError(f"{name!r} is a binary file, not text.", "Give a text file or a table.")
    likely, sure = _latin(sample)
    if not sure:
        other, sure = _other_script(sample)
        sure = sure and not likely
        likely += other
    if sure:
        return likely[0]
    rivals = f" It may be {' or '.join(likely[:3])}." if likely else ""
    raise CorpusError(
        f"{name!r} is not UTF-8, and its encoding is in doubt.{rivals} "
        f"Name it, as in {option('encoding', (likely or ['cp1252'])[0])}."
    )


def _latin(sample: bytes) -> tuple[list[str], bool]:
    """The Latin code pages that give a sensible text, and whether the first can be trusted."""
    fitting: dict[str, tuple[str, int]] = {}
    for encoding, alphabets in _ALPHABETS.items():
        try:
            text = sample.decode(encoding)
        except UnicodeError:
            continue
        letters = Counter(c for c in text if not c.isascii() and c not in _SIGNS)
        beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
        # A long text may have a few foreign names and odd spellings.
        allowed = _STRAY_SHARE * beyond_ascii - len(_MISPLACED.findall(text))
        if 2 * beyond_ascii > len(text):
            continue
        if any(_strays(letters, alphabet) <= allowed for alphabet in alphabets):
            if encoding == "cp1252":
                return [encoding], True
            fitting.setdefault(text, (encoding, len(letters)))
        # Borrowed words mix the Western alphabets. "Ã" is how UTF-8 would show.
        elif (
            encoding == "cp1252"
            and _strays(letters, "".join(_WESTERN) + "ÿšž") <= allowed
            and not re.search("Ã[^A-Z]|â€", text)
        ):
            fitting[text] = (encoding, _FEWEST_TELLING_BYTES)
    found = list(fitting.values())
    return [encoding for encoding, _ in found], len(found) == 1 and found[0][1] >= 3


def _strays(letters: Counter[str], alphabet: str) -> int:
    return sum(
        count for letter, count in letters.items() if letter not in alphabet + alphabet.upper()
    )


def _other_script(sample: bytes) -> tuple[list[str], bool]:
    from charset_normalizer import from_bytes

    matches = list(from_bytes(sample, cp_isolation=list(_OTHER_SCRIPTS), enable_fallback=False))
    telling = len(sample) - len(sample.decode("ascii", "ignore"))
    if not matches:
        return [], False
    best = matches[0]
    clear = all(
        rival.chaos > best.chaos + 0.02 or rival.coherence < best.coherence - 0.05
        for rival in matches[1:]
    )
    # Accents in Latin text come one at a time, and the letters of other scripts in runs.
    in_runs = sum(map(len, re.findall(rb"(?:[\x80-\xff][\x40-\x7e]?){3,}", sample)))
    if in_runs < telling / 2:
        return [], False
    sure = clear and telling >= _FEWEST_TELLING_BYTES and best.chaos < 0.1
    return [codecs.lookup(match.encoding).name for match in matches], sure
