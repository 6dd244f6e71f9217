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
    shares = options.pop("shares", {})
    flags = {f"--{key.replace('_', '-')}": value for key, value in options.items()}
    words = [
        f"{flag}={v}" for flag, v in flags.items() if v is not None and not isinstance(v, bool)
    ]
    words += [f"--reserved-token={token}" for token in reserved]
    words += [f"--step={step}" for step in steps]
    words += [f"--share={group}={share:g}" for group, share in shares.items()]
    return [*corpus.command_words(), *words, *(flag for flag, v in flags.items() if v is True)]
