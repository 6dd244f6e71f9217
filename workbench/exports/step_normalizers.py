"""Text steps as normalizers of the tokenizers library."""

import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Literal

from tokenizers import Regex, normalizers

from workbench.adapters.oniguruma import literal

_Form = Literal["NFC", "NFD", "NFKC", "NFKD"]
_FORMS: dict[str, _Form] = {"nfc": "NFC", "nfd": "NFD", "nfkc": "NFKC", "nfkd": "NFKD"}
EXPORTED_STEPS = frozenset({*_FORMS, "lowercase", "tokenize"})
# Python lower-cases a sigma that ends a word to its final form, and the library does not.
_CASED = r"[\p{Cased}&&\P{Case_Ignorable}]"
_FINAL_SIGMA = rf"{_CASED}\p{{Case_Ignorable}}*\KΣ(?!\p{{Case_Ignorable}}*{_CASED})"
# The only characters beyond this that decompose are ideographs which the library knows.
_SECOND_PLANE_END = 0x20000


def step_normalizers(steps: Sequence[str]) -> list[normalizers.Normalizer]:
    return [part for step in steps for part in _normalizers(step)]


def _normalizers(step: str) -> list[normalizers.Normalizer]:
    if step == "lowercase":
        return [normalizers.Replace(Regex(_FINAL_SIGMA), "ς"), normalizers.Lowercase()]
    if step == "tokenize":
        spaces = literal("".join(filter(str.isspace, map(chr, range(sys.maxunicode + 1)))))
        return [normalizers.Replace(Regex(f"[{spaces}]+"), " "), normalizers.Strip()]
    form = _FORMS[step]
    newer = [normalizers.Replace(*pair) for pair in _newer_characters(form)]
    return [*newer, getattr(normalizers, form)()]


@cache
def _newer_characters(form: _Form) -> list[tuple[str, str]]:
    """The library's normal forms follow an older Unicode than Python's, and pass these over."""
    theirs = getattr(normalizers, form)().normalize_str
    decomposable = filter(unicodedata.decomposition, map(chr, range(_SECOND_PLANE_END)))
    pairs = ((character, unicodedata.normalize(form, character)) for character in decomposable)
    return [(character, ours) for character, ours in pairs if theirs(character) != ours]
