"""A Hugging Face tokenizer's large batches, in kernels where those are exact."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from workbench.adapters.known_pipelines import pipeline_of
from workbench.text.blocks import Block, pack
from workbench.tokens import Ragged, offsets_of

if TYPE_CHECKING:
    from workbench.subword.published.encoder import PipelineEncoder

# In bytes. The library is done with less than this before the kernels have even loaded.
WORTH_LOADING = 1 << 19
# Once they have, it is still the quicker for less than this.
WORTH_RUNNING = 1 << 9

_may_load = ContextVar("may_load", default=True)
_Result = TypeVar("_Result")
# Rows of ids, and their starts and ends if those were asked for.
Columns = tuple[Ragged, list[NDArray[np.int32]]]


@contextmanager
def never_waiting() -> Iterator[None]:
    """For one who is typing: kernels that are not loaded yet may have to be compiled first."""
    before = _may_load.set(False)
    try:
        yield
    finally:
        _may_load.reset(before)


class CompiledPath:
    def __init__(self, backend: Tokenizer) -> None:
        self._backend = backend
        self._loading = threading.Lock()
        self._tried = False
        self._kernels: PipelineEncoder | None = None

    def load(self) -> PipelineEncoder | None:
        """The kernels, unless they cannot run this tokenizer exactly."""
        with self._loading:
            if not self._tried and (pipeline := pipeline_of(self._backend)):
                from workbench.subword.published.encoder import PipelineEncoder

                self._kernels = PipelineEncoder(pipeline)
            self._tried = True
        return self._kernels

    def each(
        self, work: Callable[[Block | str], _Result], parts: Iterator[Block | str]
    ) -> list[_Result]:
        """The kernels need our threads. The library has its own."""
        first = list(islice(parts, 1))
        kernels = self._kernels_for(first[0]) if first else None
        if kernels is None:
            return list(map(work, chain(first, parts)))
        from workbench.subword.threads import map_in_threads

        try:
            return list(map_in_threads(work, chain(first, parts)))
        finally:
            kernels.release_memory()

    def run(
        self, block: Block, library: Callable[[Block, bool], Columns], with_spans: bool
    ) -> Columns:
        kernels = self._kernels_for(block)
        if kernels is None:
            return library(block, with_spans)
        ids, offsets, starts, ends, declined = kernels.encode(block, with_spans=with_spans)
        spans = [starts, ends] if with_spans else []
        if len(declined):
            texts = [block.texts[row] for row in declined.tolist()]
            rows, their_spans = library(pack(texts), with_spans)
            places = np.repeat(offsets[declined], rows.lengths)
            ids = np.insert(ids, places, rows.ids)
            spans = [np.insert(a, places, b) for a, b in zip(spans, their_spans, strict=True)]
            lengths = np.diff(offsets)
            lengths[declined] = rows.lengths
            offsets = offsets_of(lengths)
        return Ragged(ids, offsets), spans

    def _kernels_for(self, part: Block | str) -> PipelineEncoder | None:
        size = len(part.packed if isinstance(part, Block) else part)
        if size >= WORTH_LOADING and _may_load.get():
            return self.load()
        return self._kernels if size >= WORTH_RUNNING else None
