"""Byte-level BPE, as GPT-2 has it or with another pattern."""

from collections.abc import Callable
from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers

from workbench.adapters.bare_files import dress_as_gpt2
from workbench.adapters.training.library_trainer import LibraryTrainer
from workbench.adapters.training.word_pattern import coverage_check, cutting_words, is_own
from workbench.algorithm_trainer import TrainingSettings
from workbench.special_tokens import is_customised


class BpeTrainer(LibraryTrainer):
    library_class = "BpeTrainer"

    @staticmethod
    def untrained(settings: TrainingSettings) -> tuple[Tokenizer, dict[str, Any]]:
        tokenizer = Tokenizer(models.BPE())
        dress_as_gpt2(tokenizer)
        if _has_pattern(settings):
            pattern, digits = settings.get("pattern", "gpt2"), settings.get("maximum_digits")
            tokenizer.pre_tokenizer = cutting_words(pattern, digits)
        return tokenizer, {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}

    def _needs_room_for_bytes(self, settings: TrainingSettings) -> bool:
        # With none of these options, too small a size has always given the bytes and a notice.
        return _has_pattern(settings) or is_customised(settings)

    def _check_of_own_words(self, settings: TrainingSettings) -> Callable[[str], None] | None:
        return coverage_check(settings["pattern"]) if is_own(settings.get("pattern")) else None


def _has_pattern(settings: TrainingSettings) -> bool:
    return "pattern" in settings or "maximum_digits" in settings
