"""Parts of sentences that quote the learner's text, or compare figures worked out from it."""

import unicodedata

import regex

from workbench.drawing.marks import runs_of

_LEFT_TO_RIGHT_MARK = "\u200e"
_LONGEST_QUOTED = 20


def with_marks(text: str) -> str:
    return "".join(run.text for run in runs_of(text))


def is_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(each) in ("R", "AL", "AN") for each in text)


def shortened(text: str, most: int = _LONGEST_QUOTED) -> str:
    clusters = regex.findall(r"\X", text)
    return with_marks("".join(clusters[:most])) + "…" * (len(clusters) > most)


def quoted(text: str) -> str:
    """Without the mark, a figure that follows Arabic would be drawn before it."""
    return f"“{shortened(text)}”{_LEFT_TO_RIGHT_MARK * is_right_to_left(text)}"


def compared(tokens: int, other: int) -> str:
    if tokens == other:
        return "as many as"
    return f"{abs(tokens - other):,} {'more' if tokens > other else 'fewer'} than"
