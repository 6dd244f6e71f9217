"""Training compact and phrase, the two builders that give exactly the size asked for."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from workbench.errors import notify
from workbench.origin import Origin, Progress
from workbench.subword.building.builder import load_kernels
from workbench.subword.building.compact import THOROUGH, Compactor
from workbench.subword.building.corpus_counts import counts_for_training
from workbench.subword.building.counting import WordCounts
from workbench.subword.building.entry_rules import EntryRules
from workbench.subword.building.phrase import (
    SAMPLE_BYTES,
    RunningText,
    phrase_entries,
    read_running_text,
)
from workbench.subword.encoding.batch import BatchEncoder
from workbench.subword.encoding.matching import Matcher
from workbench.subword.schemes import scheme_named
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.subword.stopping import stoppable
from workbench.subword.tokenizer import Tokenizer
from workbench.text.blocks import blocks_of
from workbench.text.training.training_text import READING_SHARE, TrainingText

_MANY_UNUSED = 0.1
_CHOOSING = "Choosing entries"


class ExactBuilder:
    """Reads a corpus once, and builds from it at any size."""

    def __init__(
        self, algorithm: str, text: TrainingText, scheme: str = TENSOR2TENSOR.name
    ) -> None:
        self._algorithm, self._text, self._scheme = algorithm, text, scheme_named(scheme)
        self._corpus: WordCounts | RunningText
        load_kernels(text.progress)
        if algorithm == "compact":
            self._corpus = counts_for_training(text, self._scheme)
        else:
            self._corpus = read_running_text(
                text.blocks(), self._scheme, keep_repeats=text.is_weighted
            )

    def build(self, settings: dict[str, Any], progress: Progress) -> Tokenizer:
        built = stoppable(partial(self._build, settings), progress, _CHOOSING, READING_SHARE)
        progress("Done", 1.0)
        for notice in built.origin.notices:
            notify(notice)
        return built

    def _build(self, settings: dict[str, Any], progress: Progress) -> Tokenizer:
        def report(done: float) -> None:
            progress(_CHOOSING, READING_SHARE + (1 - READING_SHARE) * done)

        corpus, size, reserved = self._corpus, settings["size"], settings["reserved_tokens"]
        longest = settings["maximum_subtoken_length"] - 1
        rules = EntryRules(self._scheme, reserved, longest, settings.get("maximum_digits"))
        if isinstance(corpus, WordCounts):
            compactor = Compactor(corpus, size, rules)
            entries, left_out = compactor.entries(size, THOROUGH, report), compactor.left_out
            ids, bounds = BatchEncoder(Matcher(entries, self._scheme)).pieces_of(corpus.words)
            uses = np.bincount(ids, np.repeat(corpus.counts, np.diff(bounds)), len(entries))
        else:
            entries, left_out = phrase_entries(
                corpus, size, rules, settings["maximum_words"], report
            )
            ids = (
                BatchEncoder(Matcher(entries, self._scheme))
                .encode(blocks_of(corpus.block.texts))
                .ids
            )
            uses = np.bincount(ids, minlength=len(entries))
        counted = list(zip(uses.astype(np.int64).tolist(), entries, strict=True))
        counted[len(reserved) :] = sorted(counted[len(reserved) :], reverse=True)
        counts = tuple(count for count, _ in counted)
        origin = Origin(
            algorithm=self._algorithm,
            settings=settings | self._text.settings,
            corpus=self._text.record,
            counts=counts,
            notices=tuple(self._notices(size, counts, left_out)),
            left_out=left_out,
        )
        entries = [entry for _, entry in counted]
        return Tokenizer.of_symbols(entries, self._scheme, len(reserved), origin)

    def _notices(self, target: int, counts: tuple[int, ...], left_out: str) -> Iterator[str]:
        size, unused = len(counts), counts.count(0)
        if size != target:
            yield f"The vocabulary has {size:,} entries, not the {target:,} asked for. " + (
                f"The reserved tokens and escapes need that many. Ask for {size:,} or more."
                if size > target
                else "The corpus is too small for more. Add text, or ask for a smaller size."
            )
        elif unused > _MANY_UNUSED * size + 50:
            yield (
                f"{unused:,} entries are never used on the training text, which is small for this "
                "size. Add text, or ask for a smaller size."
            )
        if len(left_out) > size / 10:
            yield (
                f"{len(left_out):,} rarer characters have no entry, so each is escaped in several "
                "tokens. A larger size would hold more of them."
            )
        if isinstance(self._corpus, RunningText) and self._corpus.share < 1:
            yield (
                f"The corpus is over {SAMPLE_BYTES >> 20} MB, so phrase learned from a sample of "
                f"{self._corpus.share:.1%} of its documents."
            )
