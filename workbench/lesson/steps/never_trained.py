"""How a token comes to be never trained: the tokenizer's corpus has it, but not the model's."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from workbench.errors import collect_notices
from workbench.lesson.pictures import bar, note, quoted, tile
from workbench.lesson.step import Input, Setting, Shown, Step, one_line
from workbench.text.samples import SAMPLES
from workbench.tokens import Encoder
from workbench.wording import counted

PROSE_LINES, SIGNATURES, WIDTH = 40, 50, 8
_SIZE, _EPOCHS, _BATCH, _RATE, _SPREAD = 700, 5, 32, 0.1, 0.3
Matrix = NDArray[np.float64]
_WORD = re.compile("[a-z]{3,}_")


@dataclass(frozen=True, eq=False)
class TrainedModel:
    encoder: Encoder
    # How often each id is in the model's corpus.
    seen: NDArray[np.intp]
    # The embedding, before training and after.
    before: Matrix
    after: Matrix
    # The mean loss of each epoch.
    losses: list[float]

    @property
    def moved(self) -> Matrix:
        return np.asarray(np.linalg.norm(self.after - self.before, axis=1))


def _prose() -> list[str]:
    return list(islice(SAMPLES["english"].corpus(), PROSE_LINES))


@lru_cache(maxsize=16)
def _tokenizer(name: str) -> Encoder:
    from workbench.training.trainer import train

    with collect_notices():
        return train([*_prose(), *[name] * SIGNATURES], _SIZE, "subword", scheme="unicode")


@lru_cache(maxsize=16)
def trained_model(name: str, mentions: int) -> TrainedModel:
    """The tokenizer reads the name `SIGNATURES` times, and the model `mentions` times."""
    encoder = _tokenizer(name)
    rows = [[*encoder.encode(text), encoder.specials.end] for text in _prose() + [name] * mentions]
    pairs = np.array([pair for row in rows for pair in pairwise(row)])
    random = np.random.default_rng(0)
    before, output = random.normal(0, _SPREAD, (2, encoder.vocab_size, WIDTH))
    embedding, losses = before.copy(), []
    for _ in range(_EPOCHS):
        batches = np.array_split(random.permutation(pairs), len(pairs) // _BATCH)
        losses.append(float(np.mean([_descend(embedding, output, *each.T) for each in batches])))
    seen = np.bincount(pairs[:, 0], minlength=encoder.vocab_size)
    return TrainedModel(encoder, seen, before, embedding, losses)


def _descend(
    embedding: Matrix, output: Matrix, given: NDArray[np.intp], following: NDArray[np.intp]
) -> float:
    """One step of gradient descent on the cross-entropy, in place. Returns the loss before it."""
    rows, right = embedding[given], (np.arange(len(given)), following)
    scores = rows @ output.T
    errors = np.exp(scores - scores.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    loss = -np.log(errors[right]).mean()
    errors[right] -= 1
    np.subtract.at(embedding, given, _RATE * errors @ output)
    output -= _RATE * errors.T @ rows
    return float(loss)


def _never_trained(setting: Setting, user: str, mentions: int) -> Shown:
    name = one_line(user).strip()
    model = trained_model(name, mentions)
    own, moved = _entries_of(model, name), model.moved
    # For comparison: the rarest whole word that was read, one in between, and the commonest.
    words = [
        each
        for each in np.argsort(model.seen, kind="stable").tolist()
        if model.seen[each]
        and each not in own
        and _WORD.fullmatch(model.encoder.token_strings[each])
    ]
    others = [words[0], words[len(words) * 4 // 5], words[-1]]
    shown = own[:2] + others[len(own[:2]) - 1 :]
    rows = "".join(
        f'<div class="wb-embedding">'
        f"<div>{tile(model.encoder.token_strings[each], 'other' if each in own else 'read')}</div>"
        f"<span>read {counted(int(model.seen[each]), 'time')}</span>"
        f"{_numbers(model.before[each])}{_numbers(model.after[each])}"
        f"{bar(moved[each], moved[shown].max(), _distance(moved[each]), 'orange')}</div>"
        for each in shown
    )
    tokens = len(model.encoder.encode(name))
    green = "green" if len(own) <= 2 else "2 are shown, in green"
    said = note(
        f"A tiny tokenizer read the name {SIGNATURES} times, and made it "
        f"{counted(tokens, 'token')} ({green}). It and a tiny model both read "
        f"{PROSE_LINES} lines of English. "
        f"{(moved == 0).sum()} of the model's {len(moved)} rows never moved, counting unread bytes."
    )
    return Shown(
        "A model keeps a row of numbers for each token, its embedding, which starts out random. "
        "The tokenizer is trained first, and often on other text than the model.",
        '<div class="wb-embedding"><b>Token</b><b>By the model</b>'
        f"<b>Its {WIDTH} numbers at the start</b><b>After training</b><b>Distance moved</b></div>"
        f"{rows}{said}",
        answer_for(name, mentions),
    )


def _entries_of(model: TrainedModel, name: str) -> list[int]:
    """Those that the model read least come first."""
    return sorted(dict.fromkeys(model.encoder.encode(name)), key=lambda each: model.seen[each])


def _numbers(row: Matrix) -> str:
    cells = (
        f'<span style="background: hsl({212 if value > 0 else 24} 90% 56% / '
        f'{min(abs(value), 1) * 0.6:.2f})">{round(value, 1) + 0:.1f}</span>'
        for value in row.tolist()
    )
    return f'<div class="wb-numbers">{"".join(cells)}</div>'


def _distance(moved: float) -> str:
    return f"{moved:.2f}" if moved else "0: never trained"


def answer_for(name: str, mentions: int) -> str:
    model = trained_model(name, mentions)
    rarest = _entries_of(model, name)[0]
    entry, seen = quoted(model.encoder.token_strings[rarest]), int(model.seen[rarest])
    rule = "A row is corrected only when its token is read."
    if not seen:
        return (
            f"{rule} {entry} is in the vocabulary but nowhere in the model's corpus, so its row "
            "is still the random numbers it began with. Whoever types it feeds the model noise."
        )
    advice = (
        "Take the name out of the model's corpus" if mentions else "Try a name that prose lacks"
    )
    return (
        f"{rule} Here all of the name was read: its rarest token, {entry}, "
        f"{counted(seen, 'time')}, which moved it by {_distance(model.moved[rarest])}. {advice}."
    )


STEP = Step(
    "never-trained",
    "A token never trained",
    "Type a user name of your own. Then let the model read it a few times.",
    "Why can one odd name make a well-trained model talk nonsense?",
    (
        Input("user", "lesson_untrained_text", "A user name", "QuietOtterFan"),
        Input(
            *("mentions", "lesson_untrained_mentions", "Times it is read", 0),
            options=range(SIGNATURES + 1),
            few=(0, 1, SIGNATURES),
        ),
    ),
    _never_trained,
)
