"""Fitting an adapted model on a corpus, and measuring it beside the original."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from workbench.errors import CorpusError, Message, ModelError, notify
from workbench.options import named
from workbench.origin import Progress, within
from workbench.report import Block, Excerpt, Section, Table, Text, Tone
from workbench.running.model import LanguageModel, check_causal, open_model, parameters_of
from workbench.running.request import FitRequest
from workbench.running.worker import Worker
from workbench.text.blocks import blocks_of
from workbench.text.samples import SAMPLES
from workbench.text.training.holdout import draws
from workbench.weights.source import ModelSource
from workbench.wording import counted

# A long document is cut after a line or a word, so that even one book has text to hold out.
_PASSAGE = re.compile(r".{1,2000}\Z|.{1000,1999}\n|.{1000,2000}(?= )|.{2000}", re.DOTALL)
_FEWEST_BYTES, _MOST_PASSAGES = 5000, 50_000
# The most bytes of the corpus, and of the model's own language, that are held out and scored.
_HELD_OUT, _OWN_HELD_OUT = 12_000, 8000
_PROMPT = re.compile(r".{20,80}?(?= )|.{0,40}", re.DOTALL)
_SAMPLE_TOKENS = 24
# A model counts as worse than the original if it needs this many times the bits.
_WORSE = 1.02


class Texts(NamedTuple):
    """Passages to fit on, and others to measure on."""

    learned: list[str]
    held_out: list[str]


def _blocks(texts: Iterable[str], progress: Progress) -> Iterator[Sequence[str]]:
    """A corpus may take minutes to read or encode, and Cancel acts only through `progress`."""
    report = partial(progress, "Preparing the corpus", None)
    for block in blocks_of(texts, report):
        report()
        yield block.texts


def divided(texts: Iterable[str], what: str, most_held_out: int, progress: Progress) -> Texts:
    """A seeded sample of the distinct passages, of which up to a fifth is held out."""
    drawn: dict[str, int] = {}
    for block in _blocks(texts, progress):
        passages = [part for text in block for part in _PASSAGE.findall(text) if part.strip()]
        drawn |= zip(passages, draws(passages, 0).tolist(), strict=True)
        if len(drawn) > 2 * _MOST_PASSAGES:
            drawn = dict(heapq.nsmallest(_MOST_PASSAGES, drawn.items(), key=lambda each: each[1]))
    passages = sorted(drawn, key=drawn.__getitem__)[:_MOST_PASSAGES]
    if (total := _size(passages)) < _FEWEST_BYTES or len(passages) < 2:
        raise CorpusError(
            f"{what} has too little text to fit and measure a model on: {total:,} distinct bytes.",
            f"Give at least {_FEWEST_BYTES:,}. A few hundred kilobytes work best.",
        )
    count, wanted = 1, min(most_held_out, total // 5) - _size(passages[:1])
    while wanted > 0 and count < len(passages) - 1:
        count, wanted = count + 1, wanted - _size(passages[count : count + 1])
    return Texts(passages[count:], passages[:count])


def _english() -> list[str]:
    """Prose and manuals in equal parts. Prose alone leaves technical words unprotected."""
    prose, manuals = (list(SAMPLES[name].corpus()) for name in ("english", "python_docs"))
    return prose + manuals[:: max(_size(manuals) // _size(prose), 1)]


def _size(texts: Sequence[str]) -> int:
    return len("".join(texts).encode())


@dataclass(frozen=True)
class Measured:
    """One model's figures. All but `own_bits_per_byte` are for the corpus's held-out text."""

    tokens: int
    bits_per_byte: float
    own_bits_per_byte: float
    characters_per_second: float
    prompt: str
    continuation: str


class Trial:
    """What is checked before any download, and then done to the folder before it is kept."""

    def __init__(
        self,
        source: ModelSource,
        texts: Iterable[str],
        own_texts: Iterable[str] | None,
        request: FitRequest,
        progress: Progress,
    ) -> None:
        try:
            check_causal(source)
        except ModelError as error:
            remedy = "Only those can be fitted. For unfitted rows, give no corpus."
            raise ModelError(error.cause, remedy) from None
        self.source, self.request, self.worker = source, request, Worker()
        self.corpus = divided(texts, "The corpus", _HELD_OUT, progress)
        own = _english() if own_texts is None else own_texts
        self.own = divided(own, "The sample of the model's own language", _OWN_HELD_OUT, progress)

    def check_room(self, progress: Progress) -> None:
        model = self.source.name, parameters_of(self.source)
        self.worker.call("network.check_room", *model, progress=progress)

    def run(
        self,
        folder: Path,
        pieces: Mapping[int, Sequence[int]],
        rewrite: Callable[[Any], None],
        progress: Progress,
    ) -> dict[str, Measured]:
        """`folder` has the unfitted model. `rewrite` gives it fitted rows, or with None, the old.

        The fitted model is scored as transformers loads it from the folder.
        """

        def opened(model: Path | str) -> LanguageModel:
            return open_model(model, progress, self.worker)

        def part(start: float, end: float, title: str = "") -> Progress:
            return within(lambda stage, done: progress(title or stage, done), start, end)

        original = opened(self.source.pinned)
        found = {"original": self._measured(original, part(0, 0.06, "Measuring the original"))}
        model = opened(folder)
        found["unfitted"] = self._measured(model, part(0.06, 0.1, "Measuring unfitted rows"))
        if not (pieces and self.request.fit):
            return found
        corpus, own = (
            [row for block in _blocks(each.learned, progress) for row in model.documents(block)]
            for each in (self.corpus, self.own)
        )
        unused = len(pieces.keys() - chain.from_iterable(corpus))
        # Some new tokens are only steps towards longer ones, so a few are always unused.
        if unused > len(pieces) / 2:
            notify(
                f"The corpus never uses {unused:,} of the {counted(len(pieces), 'new token')}, so "
                "it cannot teach the model to read or write those. Fit on text that has them.",
                "new-tokens-unused",
            )
        if unused == len(pieces):
            return found
        rows = self.worker.call(
            "fitting.fit",
            model.weights,
            corpus,
            own,
            len(model.documents([""])[0]),
            pieces,
            self.request.minutes * 60,
            progress=part(0.1, 0.95),
        )
        # The worker has the old files mapped, and Windows would not let them be replaced.
        self.worker.close()
        rewrite(rows)
        fitted = self._measured(opened(folder), part(0.95, 1, "Measuring fitted rows"))
        self.worker.close()
        if fitted.bits_per_byte < found["unfitted"].bits_per_byte:
            return found | {"fitted": fitted}
        rewrite(None)
        notify(
            Message(
                f"Fitting did not help ({fitted.bits_per_byte:.3f} bits per byte), so the rows ",
                "were left unfitted. Give more text, or raise ",
                named(FitRequest, "minutes"),
                ".",
            ),
            "fitting-did-not-help",
        )
        return found

    def _measured(self, model: LanguageModel, progress: Progress) -> Measured:
        def quiet(stage: str, done: float | None) -> None:
            progress(stage, 1)

        texts, own = self.corpus.held_out, self.own.held_out
        bits, own_bits = model.bits(texts, progress), model.bits(own, quiet)
        tokens = len(model.encoder.recognising_specials(False).encode_batch(texts).ids)
        prompt = _PROMPT.findall(max(texts, key=len))[0]
        continuation, speed = model.continuation(prompt, _SAMPLE_TOKENS, quiet)
        characters = speed * sum(map(len, texts)) / tokens
        return Measured(
            tokens, bits / _size(texts), own_bits / _size(own), characters, prompt, continuation
        )


def against_original(found: Mapping[str, Measured]) -> tuple[str, Tone]:
    """The verdict on the model that was written, which is the last."""
    original, *_, written = found.values()
    ratio = written.bits_per_byte / original.bits_per_byte
    own_ratio = written.own_bits_per_byte / original.own_bits_per_byte
    said = (
        f"It needs {abs(ratio - 1):.1%} {'more' if ratio > 1 else 'fewer'} bits per byte than the "
        "original on your text."
    )
    if own_ratio > _WORSE:
        said += f" On its own language it needs {own_ratio - 1:.1%} more."
    if max(ratio, own_ratio) <= _WORSE:
        return said, "good"
    if "fitted" in found:
        said += " Give it more minutes or more text, or add fewer tokens."
    return said, "warning"


def side_by_side(found: Mapping[str, Measured]) -> list[Block]:
    original = found["original"]

    def row(label: str, field: str, form: str) -> list[str]:
        values, base = [getattr(each, field) for each in found.values()], getattr(original, field)
        changes = ["", *(f" ({value / base - 1:+.1%})" for value in values[1:])]
        return [label, *(f"{v:{form}}{change}" for v, change in zip(values, changes, strict=True))]

    rows = [
        row("Tokens of held-out text", "tokens", ","),
        row("Bits per byte on it", "bits_per_byte", ".3f"),
        row("Bits per byte on its own language", "own_bits_per_byte", ".3f"),
        row("Characters generated a second", "characters_per_second", ",.0f"),
    ]
    samples = [
        Excerpt(name.capitalize(), text, len(each.prompt), len(text))
        for name, each in found.items()
        for text in [each.prompt + each.continuation]
    ]
    meaning = (
        "Bits per byte is how hard the model finds it to predict the text, so lower is better. "
        "Part of a gain comes from learning the corpus's subject."
    )
    return [
        Table(["", *map(str.capitalize, found)], rows),
        Text(meaning, "quiet"),
        Section("How each continues a held-out text", samples),
    ]
