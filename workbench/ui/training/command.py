"""The command that trains what the page's settings would."""

import shlex
from collections.abc import Mapping
from typing import Any

from workbench.subword.tokenizer import Tokenizer
from workbench.text.sources import Upload
from workbench.ui.corpus_picker import ChosenCorpus


def train_command(corpus: ChosenCorpus, settings: Mapping[str, Any]) -> str:
    files = [f"./{s.name}" if isinstance(s, Upload) else str(s) for s in corpus.sources]
    options = {"column": corpus.column, **settings}
    reserved = options.pop("reserved_tokens")[len(Tokenizer.RESERVED_TOKENS) :]
    steps = options.pop("steps", ())
    flags = [f"--{key.replace('_', '-')}={v}" for key, v in options.items() if v is not None]
    flags += [f"--reserved-token={token}" for token in reserved]
    flags += [f"--step={step}" for step in steps]
    return shlex.join(["workbench", "train", *files, *flags, "-o", "vocabulary.json"])
