"""Lines of the corpus that show an entry in use."""

from collections.abc import Iterable, Sequence

import numpy as np

from workbench.analysis.measuring.documents import Counts, Documents, documents_of
from workbench.analysis.measuring.measurement import Measurement, measure
from workbench.analysis.review.findings import Example
from workbench.errors import whole_number
from workbench.tokens import Encoder, checked_ids

MOST_EXAMPLES = 5
_CONTEXT = 80
_LONGEST_WORD = 25


def examples_of(
    enc: Encoder, texts: Iterable[str] | Documents, id: int, most: int = MOST_EXAMPLES
) -> tuple[Example, ...]:
    """The entry's first use in each of up to `most` documents, as the text steps left them."""
    (id,) = checked_ids([id], enc.vocab_size)
    most = whole_number(most, "The number of examples", minimum=0)
    measured = measure(enc, documents_of(texts))
    return examples_at(measured, np.flatnonzero(measured.pieces.ids == id), most)


def examples_among(measured: Measurement, ids: Sequence[int]) -> tuple[Example, ...]:
    """A use of each of the first entries that have any, or several uses if they are few."""
    used = [i for i in ids if measured.id_counts[i]][:MOST_EXAMPLES]
    each = MOST_EXAMPLES // max(len(used), 1)
    uses = (np.flatnonzero(measured.pieces.ids == i) for i in used)
    return tuple(example for places in uses for example in examples_at(measured, places, each))


def examples_at(
    measured: Measurement, places: Counts, most: int = MOST_EXAMPLES
) -> tuple[Example, ...]:
    """`places` index the pieces, in order. A document that is repeated is shown once."""
    pieces, text = measured.pieces, measured.prepared
    documents = np.searchsorted(pieces.offsets, places, "right") - 1
    found: dict[str, Example] = {}
    for first in np.flatnonzero(np.diff(documents, prepend=-1)):
        if len(found) == most:
            break
        row, place = int(documents[first]), places[first]
        if text.texts[row] not in found:
            start, end = (int(at[place] - text.offsets[row]) for at in (pieces.starts, pieces.ends))
            found[text.texts[row]] = excerpt(row, text.texts[row], start, end)
    return tuple(found.values())


def excerpt(row: int, text: str, start: int, end: int) -> Example:
    """The part of a document's line that is near a span, with … wherever it is cut."""
    shown_end = min(end, start + 4 * _CONTEXT)
    before = text[max(start - _CONTEXT - 1, 0) : start].rpartition("\n")[2]
    after = text[shown_end : shown_end + _CONTEXT + 1].partition("\n")[0]
    # A cut falls between words, unless the script has no spaces.
    if len(before) > _CONTEXT:
        before = "…" + before[before.find(" ", 0, _LONGEST_WORD) + 1 :]
    if len(after) > _CONTEXT:
        space = after.rfind(" ", -_LONGEST_WORD)
        after = after[: space if space >= 0 else _CONTEXT] + "…"
    marked = before + text[start:shown_end]
    return Example(row, marked + after, len(before), len(marked))
