"""From a corpus and a recipe to an Encoder."""

from collections.abc import Iterable

from workbench.errors import SettingError
from workbench.origin import Progress, ignore_progress
from workbench.subword.builder import DEFAULT_MAXIMUM_SUBTOKEN_LENGTH, Builder
from workbench.text.holdout import TrainingText
from workbench.tokens import Encoder

ALGORITHMS = ("subword",)


def train(
    texts: Iterable[str],
    size: int,
    algorithm: str = "subword",
    *,
    reserved_tokens: Iterable[str] | None = None,
    minimum_threshold: int = 1,
    maximum_threshold: int | None = None,
    maximum_subtoken_length: int = DEFAULT_MAXIMUM_SUBTOKEN_LENGTH,
    hold_out: float = 0.0,
    seed: int = 0,
    corpus_name: str = "",
    progress: Progress = ignore_progress,
) -> Encoder:
    """Train a vocabulary of about `size` entries, reading the texts once.

    With no `maximum_threshold` the search covers up to 1000, and goes higher only if it must.
    """
    if algorithm not in ALGORITHMS:
        raise SettingError(
            f"There is no algorithm {algorithm!r}. Choose from: {', '.join(ALGORITHMS)}."
        )
    builder = Builder(size, minimum_threshold, maximum_threshold)
    builder.set_maximum_subtoken_length(maximum_subtoken_length)
    if reserved_tokens is not None:
        builder.set_reserved_tokens(reserved_tokens)
    text = TrainingText(texts, hold_out=hold_out, seed=seed, name=corpus_name, progress=progress)
    return builder.from_corpus(text, progress=progress)
