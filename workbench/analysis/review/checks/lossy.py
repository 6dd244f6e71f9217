"""Text that does not come back from its ids."""

from collections.abc import Iterator
from unicodedata import normalize

import numpy as np

from workbench.adapters.layers import meant_lossless
from workbench.analysis.review.evidence import MOST_EXAMPLES, excerpt
from workbench.analysis.review.findings import Finding
from workbench.analysis.review.subject import Subject
from workbench.analysis.review.wording import quoted
from workbench.wording import counted

# Tried whatever the corpus holds, so that a loss does not go unseen for want of an example.
_TRIALS = ("Bake a cake", "bake  cake\tlake\n", "café cafe\u0301 ２", "a_b \\ 1234567890;", "山 🥐")
_SHOWN = 12


def lossy(subject: Subject) -> Iterator[Finding]:
    encoder, measured = subject.encoder, subject.measured
    rows = np.flatnonzero(~measured.round_trips).tolist()
    texts = [measured.documents.texts[row] for row in rows[:MOST_EXAMPLES]] or list(_TRIALS)
    ids = subject.probe(texts).tolist()
    lost = [(t, back) for t, back in zip(texts, map(encoder.decode, ids), strict=True) if t != back]
    if not lost and not subject.failure:
        return
    if rows:
        total = counted(len(measured.documents), "document")
        message = f"The round trip changes {len(rows):,} of {total}."
    else:
        message = subject.failure or "The round trip changes some made-up test texts."
    if lost:
        text, back = lost[0]
        at = _first_difference(text, back)
        near = slice(max(at - _SHOWN, 0), at + _SHOWN)
        before, after = _told_apart(text, back, near)
        message += f" First difference: {before} comes back as {after}."
    if unknown := int(measured.is_unknown.sum()):
        message += f" {counted(unknown, 'token is', 'tokens are')} unknown."
    if pair := _collision(subject, rows, lost):
        start = max(_first_difference(*pair) - _SHOWN, 0)
        one, other = _told_apart(*pair, slice(start, start + 2 * _SHOWN))
        message += f" Distinct texts get the same ids, such as those with {one} and {other}."
    places = [_first_difference(*each) for each in lost]
    broken = meant_lossless(encoder) or bool(subject.failure)
    yield Finding(
        "lossy",
        "error" if broken else "note",
        (measured.unknown_id,) if unknown and measured.unknown_id is not None else (),
        message,
        "This tokenizer is meant to give every text back exactly."
        if broken
        else "This is by design, but a model cannot see or write what is lost, and the token "
        "counts look lower for it.",
        "Add the missing characters or bytes, or train again."
        if broken
        else "Nothing, unless the task needs exact text. Then choose a lossless tokenizer.",
        tuple(
            excerpt(row, text, at, min(at + 1, len(text)))
            for row, (text, _), at in zip(rows, lost, places, strict=False)
        ),
        ("complete",) if broken else (),
    )


def _told_apart(one: str, other: str, part: slice) -> tuple[str, str]:
    """Texts that look alike are spelt out."""
    show = ascii if normalize("NFC", one) == normalize("NFC", other) else quoted
    return show(one[part]), show(other[part])


def _first_difference(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def _collision(
    subject: Subject, rows: list[int], lost: list[tuple[str, str]]
) -> tuple[str, str] | None:
    """Two documents with the same ids, or else a text and what it came back as."""
    measured = subject.measured
    seen: dict[bytes, str] = {}
    candidates = []
    for row in rows:
        text = measured.documents.texts[row]
        if (first := seen.setdefault(measured.pieces[row].tobytes(), text)) != text:
            candidates = [(first, text)]
            break
    for pair in candidates + lost:
        one, other = subject.probe(pair).tolist()
        if one and one == other:
            return pair
    return None
