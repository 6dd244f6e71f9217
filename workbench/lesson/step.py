"""What a step is: some inputs, and a function from those and a tokenizer to words and a picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from workbench.tokens import Encoder

LONGEST_SENTENCE, LONGEST_CORPUS = 200, 2000
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Input:
    """A text, or with `options` a choice."""

    # Its names in a lesson file and in a link. Neither may change.
    name: str
    key: str
    label: str
    default: Any
    # A text of several lines.
    lines: bool = False
    options: Sequence[Any] = ()
    labels: Mapping[Any, str] = field(default_factory=dict)
    # The options that a handout has ready, besides the lesson's own.
    few: Sequence[Any] = ()
    # The choice that picks this text's default from `defaults`.
    follows: str = ""
    defaults: Sequence[str] = ()

    def label_of(self, option: Any) -> str:
        return self.labels.get(option, str(option))

    def fault(self, text: str) -> str:
        """Why a text cannot be used, to follow its subject. Empty if it can."""
        longest = LONGEST_CORPUS if self.lines else LONGEST_SENTENCE
        if len(text) > longest:
            return f"has {len(text):,} characters, over the limit of {longest:,}"
        return "" if text.strip() else "is empty"


class Named(NamedTuple):
    name: str
    encoder: Encoder


@dataclass(frozen=True)
class Setting:
    """What the instructor chose for the whole lesson."""

    name: str
    encoder: Encoder
    # They are opened only by the step that needs them.
    compared: Callable[[], Sequence[Named]]
    # From prompts to a model's odds after each, in HTML, or to a line on how to get them.
    odds: Callable[[Sequence[str]], str]


class Shown(NamedTuple):
    """All are plain text but the picture, which is HTML with the user's text escaped."""

    idea: str
    picture: str
    answer: str


@dataclass(frozen=True)
class Step:
    # Its name in links and lesson files, so it must never change.
    slug: str
    title: str
    try_this: str
    question: str
    inputs: tuple[Input, ...]
    # It takes the setting, and each input by its name.
    show: Callable[..., Shown]

    def values(self, kept: Values, read: Callable[[Input], Any]) -> dict[str, Any]:
        """`read` is given each input in turn, with the lesson's `kept` value as its default."""
        values: dict[str, Any] = {}
        for each in self.inputs:
            default, key = kept.get(each.name, each.default), each.key
            if each.follows:
                at = values[each.follows]
                key = f"{key}_{at}"
                if each.name not in kept or at != kept.get(each.follows, 0):
                    default = each.defaults[at]
            values[each.name] = read(replace(each, default=default, key=key))
        return values


def one_line(text: str) -> str:
    """A sentence's box takes Enter, which is then no part of the sentence."""
    return " ".join(filter(None, text.splitlines()))
