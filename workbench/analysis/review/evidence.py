"""Lines of the corpus that show an entry in use."""

from collections.abc import Iterable, Sequence

import numpy as np

from workbench.analysis.documents import Counts, Documents, documents_of
from workbench.analysis.measurement import Measurement, measure
from workbench.analysis.review.findings import Example
from workbench.errors import whole_number
from workbench.tokens import Encoder, checked_ids

MOST_EXAMPLES = 5
_CONTEXT = 80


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
    """The part of a document's line that is near a span."""
    end = min(end, start + 4 * _CONTEXT)
    left = max(text.rfind("\n", 0, start) + 1, start - _CONTEXT)
    after = text[end : end + _CONTEXT].partition("\n")[0]
    return Example(row, text[left:end] + after, start - left, end - left)
