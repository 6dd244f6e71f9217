"""Other tools, each set up as its users would."""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock


def train_hugging_face_bpe(texts: list[str], size: int) -> Any:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def tensor2tensor_encoder() -> ModuleType:
    """Its text_encoder module, with a stand-in for TensorFlow, which it uses for logs and files."""
    if not find_spec("tensor2tensor"):
        sys.exit("Install it first: pip install --no-deps tensor2tensor==1.15.7")
    tensorflow = MagicMock()
    tensorflow.compat.v1 = tensorflow
    tensorflow.logging.info = lambda *_: None
    tensorflow.gfile.Open = lambda path: open(path, encoding="utf-8", newline="\n")  # noqa: PTH123, SIM115
    for name in ("tensorflow", "tensorflow.compat", "tensorflow.compat.v1"):
        sys.modules[name] = tensorflow
    return import_module("tensor2tensor.data_generators.text_encoder")
