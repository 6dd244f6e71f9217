"""From a corpus and a recipe to an Encoder."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

from workbench.adapters.base import Adapter
from workbench.adapters.layers import with_steps
from workbench.adapters.out_of_memory import memory_explained
from workbench.algorithm_trainer import SizeRange, TrainingSettings
from workbench.catalog.algorithms import algorithm_named, takers_of
from workbench.catalog.capabilities import GreedyVocabulary, offering
from workbench.errors import SettingError, whole_number
from workbench.origin import Progress, ignore_progress
from workbench.special_tokens import OPTIONS, checked_options
from workbench.subword.building.builder import (
    DEFAULT_MAXIMUM_SUBTOKEN_LENGTH,
    Builder,
)
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.text.blocks import blocks_of, reporting
from workbench.text.chat_template import chat_template_text, template_tokens
from workbench.text.corpus import Corpus
from workbench.text.steps import StepLike, checked_steps, run_steps
from workbench.text.training.balance import DEFAULT_GROUP_EXPONENT, group_weights
from workbench.text.training.mixture import Mixture
from workbench.text.training.training_text import TrainingText
from workbench.tokens import Encoder

DEFAULT_MAXIMUM_WORDS = 8


def train(texts: Iterable[str], size: int, algorithm: str = "subword", **options: Any) -> Encoder:
    """Train a vocabulary of about `size` entries. The options are the fields of `Trainer`."""
    return Trainer(texts, algorithm, **options).train(size)


@dataclass(eq=False)
class Trainer:
    """A corpus and a recipe, to be trained at any number of sizes.

    Our own algorithms read the corpus once, and with `subword` another size costs very little.
    The others read it again for each size.
    """

    texts: Iterable[str]
    algorithm: str = "subword"
    _: KW_ONLY
    reserved_tokens: Iterable[str] | None = None
    scheme: str = TENSOR2TENSOR.name
    minimum_threshold: int = 1
    # None searches up to 1000, and goes higher only if it must.
    maximum_threshold: int | None = None
    maximum_subtoken_length: int = DEFAULT_MAXIMUM_SUBTOKEN_LENGTH
    maximum_digits: int | None = None
    maximum_words: int = DEFAULT_MAXIMUM_WORDS
    # Where `bpe` cuts words: "gpt2", "cl100k_base", "o200k_base" or a regular expression.
    pattern: str | None = None
    byte_fallback: bool = False
    # These join the reserved tokens, or the algorithm's own.
    special_tokens: Iterable[str] = ()
    pad_token: str | None = None
    begin_token: str | None = None
    end_token: str | None = None
    # "end", "begin", "both" or "none". None is the algorithm's usual.
    add_around: str | None = None
    spare_ids: int = 0
    # "chatml", a file, or the Jinja text itself.
    chat_template: str | Path | None = None
    # They run on the corpus in mode `train` for dataset `ds_id`, and stay with the result.
    steps: Iterable[StepLike] = ()
    ds_id: str | None = None
    drop_repeats: bool = False
    # A group for each text, such as its language. Small groups are read more than once.
    groups: Iterable[str] | None = None
    group_exponent: float = DEFAULT_GROUP_EXPONENT
    # In place of the exponent: each group's share of the bytes, or with no groups each file's.
    shares: Mapping[str, float] | None = None
    hold_out: float = 0.0
    seed: int = 0
    corpus_name: str = ""
    progress: Progress = ignore_progress

    @memory_explained()
    def __post_init__(self) -> None:
        self._trainer = algorithm_named(self.algorithm).trainer(
            self.algorithm, self._text, self._report
        )
        self._steps = checked_steps(self.steps)
        self._special_options = checked_options(vars(self))
        self._check_steps_keep_template()
        if isinstance(self.reserved_tokens, Iterator):
            self.reserved_tokens = list(self.reserved_tokens)
        if self.groups is not None:
            # Weighting takes a pass of its own.
            self.texts, self.groups = map(self._repeatable, (self.texts, self.groups))

    @memory_explained()
    def train(self, size: int) -> Encoder:
        return with_steps(
            self._with_mixture(self._trainer.train(self._settings(size))), self._steps
        )

    @memory_explained()
    def size_range(self, most: int) -> SizeRange:
        """The fewest entries that it can give, what asking for `most` gives, and the corpus."""
        return self._trainer.size_range(self._settings(most))

    def _report(self, stage: str, done: float | None) -> None:
        """A caller may change `progress` between sizes."""
        self.progress(stage, done)

    def _weighing(self) -> None:
        self.progress("Measuring the groups", None)

    def _repeatable(self, items: Iterable[str]) -> Iterable[str]:
        return list(reporting(items, self._weighing)) if isinstance(items, Iterator) else items

    def _check_steps_keep_template(self) -> None:
        """Text steps run first, so a token that they change could never be its one id."""
        given = self._special_options
        if not self._steps or "chat_template" not in given:
            return
        named = [given[role] for role in ("begin_token", "end_token") if role in given]
        for token in (*template_tokens(chat_template_text(given["chat_template"])), *named):
            if token not in (changed := run_steps(self._steps, token, "infer", self.ds_id)):
                raise SettingError(
                    f"The text steps turn the chat template's {token!r} into {changed!r}.",
                    "Leave out those steps, or respell the token.",
                )

    def _settings(self, size: int) -> TrainingSettings:
        """Checked, and without those of other algorithms, which must be at their defaults."""
        plain = {name: value for name, value in vars(self).items() if name not in OPTIONS}
        settings = Builder.from_settings(plain | {"size": size}).settings | self._special_options
        if self.pattern is not None:
            settings["pattern"] = self.pattern
        if self.byte_fallback not in (True, False):
            raise SettingError(
                f"The byte fallback is {self.byte_fallback!r:.40}.", "Give True or False."
            )
        if self.byte_fallback:
            settings["byte_fallback"] = True
        settings["maximum_words"] = whole_number(self.maximum_words, "The maximum words", minimum=2)
        for option in fields(self):
            takers = takers_of(option.name)
            if not takers or self.algorithm in takers:
                continue
            if settings.pop(option.name, option.default) != option.default:
                raise SettingError(
                    f"The {option.name.replace('_', ' ')} is a setting of {', '.join(takers)}, not "
                    f"of {self.algorithm}.",
                    "Leave it out.",
                )
        return settings

    def _checked(self) -> Iterator[str]:
        blocks = reporting(blocks_of(self.texts, self._weighing), self._weighing)
        return (text for block in blocks for text in block.texts)

    @cached_property
    def _mixture(self) -> Mixture:
        if self.groups is None:
            if not isinstance(self.texts, Corpus):
                raise SettingError(
                    "Shares are of groups or of files, and these texts have neither.",
                    "Give groups, or read the texts with read_corpus.",
                )
            self.groups = self._repeatable(self.texts.file_of_each_document())
        shares = self.shares if self.shares is not None else {}
        return Mixture(self._checked(), self.groups, shares, drop_repeats=self.drop_repeats)

    def _with_mixture(self, trained: Encoder) -> Encoder:
        if self.shares is None:
            return trained
        stepped = with_steps(trained, self._steps)
        outcome = self._mixture.outcome(lambda texts: len(stepped.encode_batch(texts).ids))
        origin = replace(trained.origin, mixture=outcome)
        if vocabulary := offering(trained, GreedyVocabulary):
            entries, reserved = vocabulary.token_strings, len(vocabulary.reserved_tokens)
            return vocabulary.with_entries(entries, reserved, origin)
        adapter = cast(Adapter[Any], trained)
        return type(adapter)(adapter.model, origin)

    def _text(self) -> TrainingText:
        settings: dict[str, Any] = {"drop_repeats": True} if self.drop_repeats else {}
        prepare = partial(run_steps, self._steps, mode="train", ds_id=self.ds_id)
        if self._steps:
            settings |= {"steps": list(map(str, self._steps)), "ds_id": self.ds_id}
        weights = None
        if self.shares is not None:
            weights, settings["shares"] = self._mixture.weights, dict(self.shares)
        elif self.groups is not None:
            settings["group_exponent"] = self.group_exponent
            weights = group_weights(
                self._checked(), self.groups, self.group_exponent, drop_repeats=self.drop_repeats
            )
        return TrainingText(
            self.texts,
            hold_out=self.hold_out,
            seed=self.seed,
            name=self.corpus_name,
            progress=self.progress,
            prepare=prepare if self._steps else None,
            drop_repeats=self.drop_repeats,
            groups=self.groups,
            weights=weights,
            settings=settings,
        )
