"""Where a vocabulary came from, and how training reports on itself while it runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# Called with a stage's name and the share of all the work that is done, or None while that is
# unknown. An exception raised in it stops the work, which is how a caller cancels.
Progress = Callable[[str, float | None], None]


def ignore_progress(stage: str, done: float | None) -> None:
    """The `Progress` for a caller that needs no reports."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """For a part of the work that reports from 0 to 1."""
    return lambda stage, done: progress(
        stage, None if done is None else start + done * (end - start)
    )


class Trial(NamedTuple):
    """One step of the threshold search."""

    threshold: int
    size: int


class GroupShare(NamedTuple):
    """One group of a mixture, with its share of each total."""

    group: str
    corpus_bytes: float
    training_bytes: float
    tokens: float


@dataclass(frozen=True)
class CorpusRecord:
    """A training corpus. The fingerprint and the sizes include what was held out."""

    fingerprint: str
    documents: int
    utf8_bytes: int
    name: str = ""
    hold_out: float = 0.0
    seed: int = 0
    held_out_documents: int = 0
    # The documents trained on: a `Learned`, which is private and so in no file.
    learned: Any = field(default=None, compare=False, repr=False, metadata={"saved": False})


@dataclass(frozen=True)
class Origin:
    """The history of a vocabulary. None of it affects ids or the fingerprint."""

    algorithm: str = ""
    # The keyword arguments with which `train` makes this vocabulary again, `size` among them.
    # For a vocabulary with a parent, those of `edit`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    corpus: CorpusRecord | None = None
    trials: tuple[Trial, ...] = ()
    threshold: int | None = None
    # For each id, how often it is emitted on the training text. Empty when unknown. An edit
    # keeps its parent's figures, with 0 for new tokens.
    counts: tuple[int, ...] = ()
    notices: tuple[str, ...] = ()
    # Characters of the corpus that were too rare for a token, most common first.
    left_out: str = ""
    # The name of the file or model that an imported vocabulary was read from.
    source: str = ""
    # The commit of the hub model that it was read from.
    revision: str = ""
    # The fingerprint of the vocabulary that this one was derived from.
    parent: str | None = None
    # For each of the parent's ids, the id here or -1.
    id_map: tuple[int, ...] = ()
    # Tokens that were added as whole words. Shrinking keeps them.
    whole_words: tuple[str, ...] = ()
    # The fingerprints before the parent, the earliest first. Only an edit of an edit has any.
    ancestors: tuple[str, ...] = ()
    # The outcome of the shares given to `train`.
    mixture: tuple[GroupShare, ...] = ()
    # Where the files of the model that it was read from disagree about an id, in words.
    disagreements: tuple[str, ...] = ()
    # The model's folder that it was just read from. In a file, it could name any path.
    folder: str = field(default="", compare=False, repr=False, metadata={"saved": False})
    # For an edit, as `corpus.learned`, with the documents that edits learned from.
    learned: Any = field(default=None, compare=False, repr=False, metadata={"saved": False})

    @property
    def hub_model(self) -> str:
        """The hub model whose own, unedited tokenizer it is. Empty if there is none."""
        return self.source if self.revision and self.parent is None else ""
