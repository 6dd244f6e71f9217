"""The command that trains what the page's settings would."""

import shlex
from collections.abc import Mapping
from typing import Any

from workbench.subword.tokenizer import Tokenizer
from workbench.ui.widgets.corpus_picker import ChosenCorpus


def train_command(corpus: ChosenCorpus, settings: Mapping[str, Any]) -> str:
    return shlex.join(["workbench", "train", *arguments(corpus, settings), "-o", "vocabulary.json"])


def arguments(corpus: ChosenCorpus, settings: Mapping[str, Any]) -> list[str]:
    options = dict(settings)
    reserved = options.pop("reserved_tokens")[len(Tokenizer.RESERVED_TOKENS) :]
    steps = options.pop("steps", ())
    drop_repeats = options.pop("drop_repeats", False)
    flags = [f"--{key.replace('_', '-')}={v}" for key, v in options.items() if v is not None]
    flags += [f"--reserved-token={token}" for token in reserved]
    flags += [f"--step={step}" for step in steps]
    return [*corpus.command_words(), *flags, *(["--drop-repeats"] if drop_repeats else [])]
