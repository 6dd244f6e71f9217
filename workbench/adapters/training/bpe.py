"""Byte-level BPE, as GPT-2 has it."""

from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers

from workbench.adapters.bare_files import dress_as_gpt2
from workbench.adapters.training.library_trainer import LibraryTrainer
from workbench.algorithm_trainer import TrainingSettings


class BpeTrainer(LibraryTrainer):
    library_class = "BpeTrainer"

    @staticmethod
    def untrained(settings: TrainingSettings) -> tuple[Tokenizer, dict[str, Any]]:
        tokenizer = Tokenizer(models.BPE())
        dress_as_gpt2(tokenizer)
        return tokenizer, {
            "special_tokens": settings["reserved_tokens"],
            "initial_alphabet": pre_tokenizers.ByteLevel.alphabet(),
        }
