"""An even sample of the corpus, for checks that must encode text again."""

import numpy as np

from workbench.analysis.measuring.documents import Documents

_STRETCHES = 250
_LENGTH = 160


def sample_of(corpus: Documents) -> list[tuple[int, str]]:
    """Stretches of text, each with its document's number. A small corpus is given whole."""
    if corpus.positions <= _STRETCHES * _LENGTH:
        return [(row, text) for row, text in enumerate(corpus.texts) if text]
    sample = []
    for start in np.linspace(0, corpus.positions - _LENGTH, _STRETCHES).astype(int).tolist():
        first = int(np.searchsorted(corpus.offsets, start, "right")) - 1
        last = int(np.searchsorted(corpus.offsets, start + _LENGTH))
        for row in range(first, last):
            at = start - int(corpus.offsets[row])
            text = corpus.texts[row][max(at, 0) : at + _LENGTH]
            # A stretch starts and ends between words, unless the script has no spaces.
            if at > 0:
                text = text[text.find(" ") + 1 :]
            if at + _LENGTH < len(corpus.texts[row]):
                text = text.rpartition(" ")[0] or text
            if text:
                sample.append((row, text))
    return sample
