"""From a corpus and a recipe to an Encoder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from workbench.adapters.base import Adapter
from workbench.adapters.layers import with_steps
from workbench.adapters.out_of_memory import memory_explained
from workbench.catalog.traits import TRAITS
from workbench.errors import SettingError, notify, whole_number
from workbench.origin import CorpusRecord, Progress, ignore_progress
from workbench.subword.building.builder import (
    DEFAULT_MAXIMUM_SUBTOKEN_LENGTH,
    PREPARING,
    Builder,
    IndexedCorpus,
)
from workbench.subword.building.search import near_enough
from workbench.text.blocks import blocks_of, reporting
from workbench.text.steps import StepLike, checked_steps, run_steps
from workbench.text.training.balance import DEFAULT_GROUP_EXPONENT, group_weights
from workbench.text.training.training_text import TrainingText
from workbench.tokens import Encoder

if TYPE_CHECKING:
    from workbench.subword.building.exact import ExactBuilder

OWN_ALGORITHMS = ("subword", "compact", "phrase")
ALGORITHMS = (*OWN_ALGORITHMS, "bpe", "wordpiece", "unigram", "word", "char")
DEFAULT_MAXIMUM_WORDS = 8
# The defaults of the settings that only some algorithms have.
_SPECIFIC_DEFAULTS = {
    "minimum_threshold": 1,
    "maximum_threshold": None,
    "maximum_subtoken_length": DEFAULT_MAXIMUM_SUBTOKEN_LENGTH,
    "maximum_digits": None,
    "maximum_words": DEFAULT_MAXIMUM_WORDS,
}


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
    minimum_threshold: int = 1
    # None searches up to 1000, and goes higher only if it must.
    maximum_threshold: int | None = None
    maximum_subtoken_length: int = DEFAULT_MAXIMUM_SUBTOKEN_LENGTH
    maximum_digits: int | None = None
    maximum_words: int = DEFAULT_MAXIMUM_WORDS
    # They run on the corpus in mode `train` for dataset `ds_id`, and stay with the result.
    steps: Iterable[StepLike] = ()
    ds_id: str | None = None
    drop_repeats: bool = False
    # A group for each text, such as its language. Small groups are read more than once.
    groups: Iterable[str] | None = None
    group_exponent: float = DEFAULT_GROUP_EXPONENT
    hold_out: float = 0.0
    seed: int = 0
    corpus_name: str = ""
    progress: Progress = ignore_progress

    @memory_explained()
    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise SettingError(
                f"There is no algorithm {self.algorithm!r}.",
                f"Choose from: {', '.join(ALGORITHMS)}.",
            )
        self._steps = checked_steps(self.steps)
        self._indexed: IndexedCorpus | None = None
        self._exact: ExactBuilder | None = None
        if isinstance(self.reserved_tokens, Iterator):
            self.reserved_tokens = list(self.reserved_tokens)
        if self.groups is not None:
            # Weighting takes a pass of its own.
            self.texts, self.groups = map(self._repeatable, (self.texts, self.groups))

    @memory_explained()
    def train(self, size: int) -> Encoder:
        builder = self._builder(size)
        settings = self._own_settings(builder)
        trained: Encoder
        if self.algorithm == "subword":
            self._indexed = self._indexed or builder.index(self._text(), self.progress)
            trained = builder.from_index(self._indexed, self.progress)
        elif self.algorithm in OWN_ALGORITHMS:
            self.progress(PREPARING, None)
            from workbench.subword.building.exact import ExactBuilder

            self._exact = self._exact or ExactBuilder(self.algorithm, self._text())
            trained = self._exact.build(settings, self.progress)
        else:
            trained = self._train_other(settings)
        return with_steps(trained, self._steps)

    @memory_explained()
    def reach(self, most: int) -> tuple[int, int, CorpusRecord | None]:
        """The fewest entries that it can give, what asking for `most` gives, and the corpus."""
        if self.algorithm == "subword":
            builder = self._builder(most)
            self._indexed = indexed = self._indexed or builder.index(self._text(), self.progress)
            return indexed.trie.floor, builder.size_reached(indexed, self.progress), indexed.record
        fullest = self.train(most)
        try:
            fewest = self.train(1).vocab_size
        except SettingError:
            # Unigram refuses a size below its alphabet, so that is counted instead.
            characters = {i for i, token in enumerate(fullest.token_strings) if len(token) == 1}
            fewest = len(characters | fullest.specials.ids)
        return fewest, fullest.vocab_size, fullest.origin.corpus

    def _weighing(self) -> None:
        self.progress("Measuring the groups", None)

    def _repeatable(self, items: Iterable[str]) -> Iterable[str]:
        return list(reporting(items, self._weighing)) if isinstance(items, Iterator) else items

    def _builder(self, size: int) -> Builder:
        builder = Builder(size, self.minimum_threshold, self.maximum_threshold)
        builder.set_maximum_subtoken_length(self.maximum_subtoken_length)
        builder.set_maximum_digits(self.maximum_digits)
        if self.reserved_tokens is not None:
            builder.set_reserved_tokens(self.reserved_tokens)
        return builder

    def _own_settings(self, builder: Builder) -> dict[str, Any]:
        words = whole_number(self.maximum_words, "The maximum words", minimum=2)
        settings = builder.settings | {"maximum_words": words}
        for name, default in _SPECIFIC_DEFAULTS.items():
            owners = [each for each in ALGORITHMS if name in TRAITS[each].own_options]
            if self.algorithm not in owners and settings.pop(name, default) != default:
                raise SettingError(
                    f"The {name.replace('_', ' ')} is a setting of {', '.join(owners)}, not of "
                    f"{self.algorithm}.",
                    "Leave it out.",
                )
        return settings

    def _text(self) -> TrainingText:
        settings: dict[str, Any] = {"drop_repeats": True} if self.drop_repeats else {}
        prepare = partial(run_steps, self._steps, mode="train", ds_id=self.ds_id)
        if self._steps:
            settings |= {"steps": list(map(str, self._steps)), "ds_id": self.ds_id}
        weights = None
        if self.groups is not None:
            settings["group_exponent"] = self.group_exponent
            blocks = reporting(blocks_of(self.texts, self._weighing), self._weighing)
            checked = (text for block in blocks for text in block.texts)
            weights = group_weights(
                checked, self.groups, self.group_exponent, drop_repeats=self.drop_repeats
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

    def _train_other(self, settings: dict[str, Any]) -> Encoder:
        size, reserved = settings["size"], settings["reserved_tokens"]
        text = self._text()
        trained = _run_trainer(self.algorithm, text, size, reserved, self.progress)
        notices = (*trained.origin.notices, *_notices(self.algorithm, trained.vocab_size, size))
        self.progress("Done", 1.0)
        for notice in notices:
            notify(notice)
        origin = replace(
            trained.origin,
            algorithm=self.algorithm,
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
