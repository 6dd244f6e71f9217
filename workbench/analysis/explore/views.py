"""Ready-made selections of a vocabulary, each with a sentence on what it shows."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.analysis.explore.catalogue import Catalogue
from workbench.errors import SettingError, WorkbenchError
from workbench.tokens import Encoder, offsets_of
from workbench.wording import counted

_WORDS = ("word", "word part")
_STRANGEST = 300
_NUMBER = "1234567"


class View(NamedTuple):
    ids: NDArray[np.int64]
    sentence: str


def cut_of(encoder: Encoder, text: str) -> list[str]:
    """The text's tokens as they read. A space is split after a word, where no dummy is added."""
    lead = "a" if text.startswith(" ") else ""
    whole = encoder.prepare(lead + text)
    return [
        whole[max(piece.start, len(lead)) : piece.end]
        if piece.kind == "text"
        else encoder.entry(piece.id).text
        for piece in encoder.split(lead + text)
        if piece.start >= len(lead) or piece.end > len(lead)
    ]


def _all(catalogue: Catalogue) -> View:
    table = catalogue.table
    scripts = table["script"][table["role"].isin(_WORDS)].value_counts()
    sentence = f"It has {counted(len(table), 'token')}, in {counted(len(scripts), 'script')}."
    if len(scripts):
        sentence += f" {scripts.index[0]} has {scripts.iloc[0] / len(table):.0%} of them."
    return View(np.arange(len(table)), sentence)


def _longest(catalogue: Catalogue) -> View:
    lengths = catalogue.table["length"][catalogue.table["role"] != "special"]
    return View(
        lengths.sort_values(ascending=False, kind="stable").index.to_numpy(),
        f"The longest token has {counted(max(lengths, default=0), 'character')}, and the average "
        f"has {lengths.sum() / max(len(lengths), 1):.1f}. Each counts as one token.",
    )


def _strangest(catalogue: Catalogue) -> View:
    """A token's surprise is that of its pairs of characters, among all those of the vocabulary."""
    words = catalogue.table[catalogue.table["role"].isin(_WORDS)]
    points = np.frombuffer("".join(words["text"].tolist()).encode("utf-32-le"), np.uint32)
    edges = offsets_of(words["length"].to_numpy())
    before = np.roll(points, 1).astype(np.int64)
    before[edges[:-1]] = 0
    pairs, _ = pd.factorize(before << 32 | points)
    bits = np.log2(len(pairs) / np.bincount(pairs)[pairs])
    surprise = pd.Series(np.diff(np.append(0, bits.cumsum())[edges]), words.index)
    peers = surprise.groupby(words["script"])
    scores = ((surprise - peers.transform("mean")) / peers.transform("std")).dropna()
    return View(
        scores.nlargest(min(_STRANGEST, len(words) // 10 + 1)).index.to_numpy(),
        "These are the least likely spellings for their script. They are often names from code, "
        "or boilerplate that the training text repeated.",
    )


def _broken(catalogue: Catalogue) -> View:
    ids = np.flatnonzero(catalogue.table["role"] == "broken")
    return View(
        ids,
        f"Tokens that hold only part of a character: {len(ids):,}. A character with no token of "
        "its own is spelled with several of them."
        if len(ids)
        else "No token holds only part of a character.",
    )


def _special(catalogue: Catalogue) -> View:
    ids = np.flatnonzero(catalogue.table["kind"] == "special")
    return View(
        ids,
        f"It has {counted(len(ids), 'special token')}. Such a token marks something, such as the "
        "end of a text or a turn in a chat, or is kept for later use.",
    )


def _numbers(catalogue: Catalogue) -> View:
    texts = catalogue.table["text"][catalogue.table["role"] == "number"].str.strip(" ")
    texts = texts[texts.str.isdecimal()]
    numbers = {text for text in texts if text.isascii()}
    missing = next(number for number in count() if str(number) not in numbers)
    sentence = f"Every number from 0 to {missing - 1:,} has a token, and {missing:,} has none."
    if not missing:
        sentence = "The number 0 has no token."
    if numbers:
        sentence += f" The longest has {counted(max(map(len, numbers)), 'digit')}."
    with suppress(WorkbenchError):
        cut = filter(None, cut_of(catalogue.encoder, _NUMBER))
        sentence += f" {_NUMBER} is cut as {' | '.join(cut)}."
    return View(texts.index.to_numpy(), sentence)


VIEWS: dict[str, tuple[str, Callable[[Catalogue], View]]] = {
    "all": ("All", _all),
    "longest": ("Longest", _longest),
    "strangest": ("Strangest", _strangest),
    "broken": ("Broken characters", _broken),
    "special": ("Special tokens", _special),
    "numbers": ("Numbers", _numbers),
}
_MADE: WeakKeyDictionary[Catalogue, dict[str, View]] = WeakKeyDictionary()


def view_of(catalogue: Catalogue, name: str) -> View:
    if name not in VIEWS:
        raise SettingError(f"No view is named {name!r:.40}.", f"Give one of {', '.join(VIEWS)}.")
    made = _MADE.setdefault(catalogue, {})
    if name not in made:
        made[name] = VIEWS[name][1](catalogue)
    return made[name]
