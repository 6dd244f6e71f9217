"""From a corpus and a recipe to an Encoder."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.adapters.base import Adapter
from workbench.adapters.layers import with_steps
from workbench.errors import SettingError, notify
from workbench.origin import Progress, ignore_progress
from workbench.subword.builder import DEFAULT_MAXIMUM_SUBTOKEN_LENGTH, Builder
from workbench.subword.search import near_enough
from workbench.text.holdout import TrainingText
from workbench.text.steps import StepLike, checked_steps, run_steps
from workbench.tokens import Encoder

ALGORITHMS = ("subword", "bpe", "wordpiece", "unigram", "word", "char")
_SUBWORD_ONLY = ("minimum_threshold", "maximum_threshold", "maximum_subtoken_length")


def train(
    texts: Iterable[str],
    size: int,
    algorithm: str = "subword",
    *,
    reserved_tokens: Iterable[str] | None = None,
    minimum_threshold: int = 1,
    maximum_threshold: int | None = None,
    maximum_subtoken_length: int = DEFAULT_MAXIMUM_SUBTOKEN_LENGTH,
    steps: Iterable[StepLike] = (),
    ds_id: str | None = None,
    hold_out: float = 0.0,
    seed: int = 0,
    corpus_name: str = "",
    progress: Progress = ignore_progress,
) -> Encoder:
    """Train a vocabulary of about `size` entries, reading the texts once.

    With no `maximum_threshold` the search covers up to 1000, and goes higher only if it must.
    `steps` run on the corpus in mode `train` for dataset `ds_id`, and stay with the result.
    """
    if algorithm not in ALGORITHMS:
        raise SettingError(
            f"There is no algorithm {algorithm!r}. Choose from: {', '.join(ALGORITHMS)}."
        )
    builder = Builder(size, minimum_threshold, maximum_threshold)
    builder.set_maximum_subtoken_length(maximum_subtoken_length)
    if reserved_tokens is not None:
        builder.set_reserved_tokens(reserved_tokens)
    chain = checked_steps(steps)
    text = TrainingText(
        texts,
        hold_out=hold_out,
        seed=seed,
        name=corpus_name,
        progress=progress,
        prepare=partial(run_steps, chain, mode="train", ds_id=ds_id) if chain else None,
        settings={"steps": list(map(str, chain)), "ds_id": ds_id} if chain else {},
    )
    if algorithm == "subword":
        return with_steps(builder.from_corpus(text, progress=progress), chain)
    return with_steps(_train_other(algorithm, text, builder.settings, progress), chain)


def _train_other(
    algorithm: str, text: TrainingText, settings: dict[str, Any], progress: Progress
) -> Encoder:
    size, reserved = settings["size"], settings["reserved_tokens"]
    defaults = Builder(size, maximum_threshold=None).settings
    for setting in _SUBWORD_ONLY:
        if settings.pop(setting) != defaults[setting]:
            raise SettingError(
                f"The {setting.replace('_', ' ')} is a setting of subword, not of {algorithm}. "
                "Leave it out."
            )
    trained = _run_trainer(algorithm, text, size, reserved, progress)
    notices = tuple(_notices(algorithm, trained.vocab_size, size))
    progress("Done", 1.0)
    for notice in notices:
        notify(notice)
    origin = replace(
        trained.origin,
        algorithm=algorithm,
        settings=settings | text.settings,
        corpus=text.record,
        notices=notices,
    )
    return type(trained)(trained.model, origin)


def _run_trainer(
    algorithm: str, text: TrainingText, size: int, reserved: Sequence[str], progress: Progress
) -> Adapter[Any]:
    if algorithm in ("word", "char"):
        from workbench.adapters.words import train_words

        return train_words(text, size, "word" if algorithm == "word" else "char", reserved[2:])
    from workbench.adapters.trainers import train_hugging_face

    return train_hugging_face(algorithm, text, size, reserved, progress)


def _notices(algorithm: str, size: int, target: int) -> Iterable[str]:
    # For char the size is only a limit: a corpus has as many characters as it has.
    if not near_enough(size, target) and (algorithm != "char" or size > target):
        yield f"The {algorithm} vocabulary has {size:,} entries, not the {target:,} asked for. " + (
            f"Its alphabet and special tokens set a floor: ask for {size:,} or more."
            if size > target
            else "The corpus supports no more: add text, or ask for a smaller size."
        )
    if algorithm in ("wordpiece", "unigram"):
        yield f"The {algorithm} trainer may give other entries on another run. Keep this result."
