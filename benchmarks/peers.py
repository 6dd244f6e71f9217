"""Other tools, each set up as its users would."""

import io
import json
import os
import subprocess
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

from workbench.subword.schemes.unicode import UNICODE
from workbench.tokenizers import hub


def train_hugging_face_bpe(texts: list[str], size: int) -> Any:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def train_gigatoken(texts: list[str], size: int) -> Any:
    import gigatoken

    return gigatoken.train_bpe("\n".join(texts).encode(), size, [], separator=b"\n")


def train_rustbpe(texts: list[str], size: int, pattern: str | None = None) -> Any:
    import rustbpe

    tokenizer = rustbpe.Tokenizer()
    tokenizer.train_from_iterator(iter(texts), size, pattern=pattern)
    return tokenizer


def tokens_given_our_words(texts: list[str], held_out: list[str], size: int) -> int:
    """rustbpe on the unicode scheme's words, each with an end mark and no implied space."""

    def marked(text: str) -> str:
        words = (
            text[start:end].replace("\x1f", "\x1e") for start, end in UNICODE.words.spans(text)
        )
        return "\x1f".join([*words, ""])

    trained = train_rustbpe(list(map(marked, texts)), size, r"[^\x1f]*\x1f")
    return sum(map(len, trained.batch_encode(list(map(marked, held_out)))))


def tokens_of_two_stage_bpe(texts: list[str], held_out: list[str], size: int, pattern: str) -> int:
    """Half of the entries are learned within words, and the rest from merges that may span them."""
    from tokenizers import Tokenizer, models, trainers

    first = train_rustbpe(texts, size // 2, pattern)
    # Each id of the first stage is one character of the second.
    characters = [chr(0x10000 + token_id) for token_id in range(size // 2)]

    def spelled(some: list[str]) -> list[str]:
        return ["".join(map(characters.__getitem__, ids)) for ids in first.batch_encode(some)]

    second = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=characters, show_progress=False)
    # The trainer's time grows with the length of a sequence, so whole files are taken in parts.
    parts = (text[at : at + 256] for text in spelled(texts) for at in range(0, len(text), 256))
    second.train_from_iterator(parts, trainer)
    return sum(map(len, second.encode_batch_fast(spelled(held_out))))


def train_sentencepiece(
    texts: list[str], size: int, *, split: bool = True, model_type: str = "bpe"
) -> Any:
    """It is set to keep every character and space, as the others do."""
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type=model_type,
        vocab_size=size,
        byte_fallback=True,
        # By default it skips every document of over 4,192 bytes.
        max_sentence_length=2**30,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        split_by_whitespace=split,
        split_by_unicode_script=split,
        split_by_number=split,
        num_threads=os.cpu_count(),
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def _gpt2_file() -> str:
    return str(hub.snapshot("openai-community/gpt2") / "tokenizer.json")


def gigatoken_gpt2() -> Any:
    import gigatoken

    return gigatoken.Tokenizer(_gpt2_file())


TOKENIZERS_ONE = "1.0.1"
# It cannot share an environment with the tokenizers that the product uses.
_ENVIRONMENT = Path(f"build/tokenizers-{TOKENIZERS_ONE}")
_PYTHON = str(_ENVIRONMENT / "bin" / "python")


@cache
def install_tokenizers_one() -> str | None:
    """Why it cannot be installed, or None once it is."""
    install = "-m", "pip", "install", "--no-deps", "--only-binary=:all:"
    commands = [
        [sys.executable, "-m", "venv", str(_ENVIRONMENT)],
        [_PYTHON, *install, f"tokenizers=={TOKENIZERS_ONE}"],
        [_PYTHON, "-c", "import tokenizers"],
    ]
    for command in commands[1:] if (_ENVIRONMENT / "bin" / "pip").exists() else commands:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            said = (done.stdout + done.stderr).strip().splitlines()
            return said[-1] if said else f"exit status {done.returncode}"
    return None


def tokenizers_one_first_passes(texts: list[str], passes: int) -> list[float]:
    """The seconds that each takes, with GPT-2's vocabulary."""
    script = str(Path(__file__).with_name("tokenizers_one.py"))
    command = [_PYTHON, "-P", script, _gpt2_file(), str(passes)]
    return list(json.loads(subprocess.check_output(command, input=json.dumps(texts), text=True)))


HUGGING_FACE = "Hugging Face BPE"
TRAINERS = {
    HUGGING_FACE: train_hugging_face_bpe,
    "gigatoken": train_gigatoken,
    "rustbpe": train_rustbpe,
    "SentencePiece": train_sentencepiece,
}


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
