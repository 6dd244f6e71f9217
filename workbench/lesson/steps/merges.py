"""BPE learning a tiny corpus, merge by merge."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import regex

from workbench.errors import collect_notices
from workbench.lesson.pictures import is_right_to_left, readable, with_marks
from workbench.lesson.player import (
    CORPUS,
    Keyframe,
    Lines,
    PictureBox,
    bounded,
    cut_word,
    panel,
    player,
    share,
    token_variant,
)
from workbench.lesson.step import Setting, Shown, Step
from workbench.subword.tokenizer import Tokenizer
from workbench.tokenizers import bytelevel
from workbench.wording import counted

MOST_MERGES = 40
Pair = tuple[str, str]


@dataclass(frozen=True)
class Segmentation:
    entries: tuple[str, ...]
    # Each distinct word's tokens, and how often it occurs.
    words: Counter[tuple[str, ...]]

    @property
    def tokens(self) -> int:
        return sum(len(pieces) * times for pieces, times in self.words.items())

    def pairs(self) -> Counter[Pair]:
        return Counter(pair for pieces in self.words.elements() for pair in pairwise(pieces))


@lru_cache(maxsize=16)
def bpe_history(lines: Lines) -> tuple[list[Pair], list[Segmentation]]:
    """The merges, and the corpus before the first and after each, in GPT-2's spelling of bytes."""
    from workbench.tokenizers.huggingface import HuggingFaceEncoder
    from workbench.training.trainer import train

    # With room for a merge at every byte, training goes on until each word is one token.
    room = len(Tokenizer.RESERVED_TOKENS) + len(bytelevel.ALPHABET) + len("".join(lines).encode())
    with collect_notices():
        trained = train(lines, room, "bpe", pattern="gpt2", hold_out=0)
    assert isinstance(trained, HuggingFaceEncoder)
    model = replace(trained.model, recognise_specials=False)
    definition = json.loads(model.definition)
    merges: list[Pair] = [(left, right) for left, right in definition["model"]["merges"]]

    def tokens_after(number: int) -> list[str]:
        definition["model"]["merges"] = merges[:number]
        encoder = HuggingFaceEncoder(replace(model, definition=json.dumps(definition)))
        return [piece.token for line in lines for piece in encoder.split(line)]

    words = tokens_after(len(merges))
    segmentations = [
        Segmentation(
            tuple(dict.fromkeys(map("".join, merges[:number]))),
            _grouped(tokens_after(number), words),
        )
        for number in range(min(len(merges), MOST_MERGES) + 1)
    ]
    return merges[:MOST_MERGES], segmentations


def _grouped(tokens: list[str], words: list[str]) -> Counter[tuple[str, ...]]:
    remaining = iter(tokens)
    grouped: Counter[tuple[str, ...]] = Counter()
    for word in words:
        pieces: list[str] = []
        while sum(map(len, pieces)) < len(word):
            pieces.append(next(remaining))
        grouped[tuple(pieces)] += 1
    return grouped


_PAIRS_SHOWN = 8
_BYTES = regex.compile(r"(?:<[0-9A-F]{2}>)+")


def merge_keyframes(lines: Lines) -> Iterator[Keyframe]:
    merges, history = bpe_history(lines)
    spelling = "A ␣ is a space." + ("" if "".join(lines).isascii() else " Bytes are in hex.")
    for number, bpe in enumerate(history):
        before = history[max(number - 1, 0)]
        merge = merges[number - 1] if number else None
        panels = (
            _pairs(before, merge, max(history[0].pairs().values(), default=1)),
            *_corpus_and_tokens(bpe, history[0].tokens, spelling, "".join(merge or ())),
        )
        *told, ending = _narration(number, merge, before, bpe)
        if number == len(merges):
            ending += " More would follow." if bpe.pairs() else " Every word is now one token."
        yield Keyframe("", (*told, ending), PictureBox("sides", panels))


def _narration(
    number: int, merge: Pair | None, before: Segmentation, after: Segmentation
) -> tuple[str, ...]:
    if merge is None:
        return ("BPE starts from single bytes, and counts each pair of neighbours within a word.",)
    tied = list(before.pairs().values()).count(before.pairs()[merge]) > 1
    left, right = map(_readable, merge)
    return (
        *(f"Merge {number}: ", left, " + ", right),
        f" is {'among the commonest pairs' if tied else 'the commonest pair'}, and becomes ",
        _readable("".join(merge)),
        f". That saves {counted(before.tokens - after.tokens, 'token')}.",
    )


def _pairs(segmentation: Segmentation, merge: Pair | None, scale: int) -> PictureBox:
    ranked = sorted(segmentation.pairs().items(), key=lambda item: (-item[1], item[0] != merge))
    rows = []
    for pair, times in ranked[:_PAIRS_SHOWN]:
        parts = (
            PictureBox("name", "+".join(map(_readable, pair))),
            PictureBox("figure", f"{times} ✓" if pair == merge else str(times)),
            PictureBox("track", (PictureBox("bar"),)),
        )
        variant = "row accepted now" if pair == merge else "row"
        rows.append(PictureBox(variant, parts, " ".join(pair), share("left", times, scale)))
    note = "As counted before this merge." if merge else ""
    return panel("The commonest pairs", PictureBox("pairs", tuple(rows)), note=note)


def _corpus_and_tokens(
    segmentation: Segmentation, scale: int, note: str, newest: str
) -> tuple[PictureBox, PictureBox]:
    words = tuple(
        cut_word(times, ((_readable(p), token_variant(p, lit=p == newest)) for p in pieces))
        for pieces, times in segmentation.words.items()
    )
    entries = tuple(
        PictureBox("piece lit flies" if entry == newest else "piece kept", _readable(entry), entry)
        for entry in segmentation.entries
    )
    parts = (
        PictureBox("tokens", counted(segmentation.tokens, "token")),
        PictureBox("track", (PictureBox("bar"),)),
    )
    total = PictureBox("total", parts, style=share("left", segmentation.tokens, scale))
    size = f"{len(entries)} learned + 256 bytes"
    return (
        panel("The corpus, as now split", total, PictureBox("words", words), note=note),
        panel("Vocabulary", PictureBox("entries", entries), note=size),
    )


def _readable(token: str) -> str:
    text = with_marks(readable(bytelevel.bytes_of(token)))
    # Beside Arabic, bytes would be drawn in the wrong order.
    return _BYTES.sub("\u2066\\g<0>\u2069", text) if is_right_to_left(text) else text


def _merges(setting: Setting, corpus: str) -> Shown:
    lines = bounded(corpus)
    saved = [before.tokens - after.tokens for before, after in pairwise(bpe_history(lines)[1])]
    here = "This corpus has no pair to merge."
    if saved:
        here = f"Here the first saves {counted(saved[0], 'token')}, and the last {saved[-1]}."
    return Shown(
        "Byte-pair encoding (BPE) learns one token at a time, by joining the commonest pair. "
        "Here it learns from a tiny corpus.",
        player(list(merge_keyframes(lines)), "BPE learning its merges"),
        f"At a size that its maker chose, since later merges save less and less. {here} "
        f"For scale, {setting.name} has {setting.encoder.vocab_size:,} tokens.",
    )


STEP = Step(
    "merges",
    "Watch BPE learn its tokens",
    "Guess each merge before you step to it. Then change the corpus.",
    "BPE could go on until every word is one token. When does it stop?",
    (CORPUS,),
    _merges,
)
