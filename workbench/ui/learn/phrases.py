"""Parts of sentences that quote the learner's text, or compare figures worked out from it."""

import unicodedata

import regex

from workbench.drawing.marks import runs_of

_LEFT_TO_RIGHT_MARK, _RIGHT_TO_LEFT_MARK, _JOINER = "\u200e", "\u200f", "\u200d"
_LONGEST_QUOTED = 20


def with_marks(text: str) -> str:
    shown = "".join(run.text for run in runs_of(text))
    # An emoji with a joiner after it is another string, but would look the same.
    return f"{shown[:-1]}ZWJ" if shown.endswith(_JOINER) else shown


def has_vowel_signs(text: str) -> bool:
    return bool(regex.search(r"\p{L}\p{M}", text))


def is_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(each) in ("R", "AL", "AN") for each in text)


def shortened(text: str, most: int = _LONGEST_QUOTED) -> str:
    clusters = regex.findall(r"\X", text)
    return with_marks("".join(clusters[:most])) + "…" * (len(clusters) > most)


def quoted(text: str) -> str:
    """Without the marks, a figure or a _ that follows Arabic would be drawn before it."""
    if not is_right_to_left(text):
        return f"“{shortened(text)}”"
    return f"“{shortened(text)}{_RIGHT_TO_LEFT_MARK * text.endswith('_')}”{_LEFT_TO_RIGHT_MARK}"


def compared(tokens: int, other: int) -> str:
    if tokens == other:
        return "as many as"
    return f"{abs(tokens - other):,} {'more' if tokens > other else 'fewer'} than"
