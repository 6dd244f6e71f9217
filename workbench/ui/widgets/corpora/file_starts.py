"""A quick look at a corpus of several files, whose first file may be nothing like the rest."""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import ceil

from workbench.text.corpus import Corpus

_MOST_FILES = 20


def file_starts(corpus: Corpus, characters: int) -> list[str]:
    """About that much text, from the start of each file, or of some that are evenly spaced.

    An archive beside other files counts as one, so that its many files do not crowd them out.
    """
    files: dict[str, list[Iterable[str]]] = {}
    for name, part in zip(corpus.file_names, corpus.parts, strict=True):
        files.setdefault(name, []).append(part)
    chosen = list(files.values())[:: ceil(len(files) / _MOST_FILES) or 1]
    return [text for parts in chosen for text in _start(chain(*parts), characters // len(chosen))]


def _start(texts: Iterable[str], characters: int) -> Iterator[str]:
    for text in texts:
        yield text
        characters -= len(text) + 1
        if characters < 0:
            return
