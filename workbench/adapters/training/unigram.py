"""Unigram, with words marked at their start as SentencePiece marks them."""

from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from workbench.adapters.training.library_trainer import LibraryTrainer
from workbench.algorithm_trainer import TrainingSettings


class UnigramTrainer(LibraryTrainer):
    library_class = "UnigramTrainer"
    repeatable = False

    @staticmethod
    def untrained(settings: TrainingSettings) -> tuple[Tokenizer, dict[str, Any]]:
        tokenizer = Tokenizer(models.Unigram())
        # The parts of a cut word must not look like the starts of words. `_begin` marks those.
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
        tokenizer.decoder = decoders.Metaspace()
        specials = list(dict.fromkeys([*settings["reserved_tokens"], "<unk>"]))
        return tokenizer, {"special_tokens": specials, "unk_token": "<unk>"}

    def _begin(self, document: str) -> str:
        return document if document[:1] in " ▁" else f" {document}"

    def _finish(self, tokenizer: Tokenizer, settings: TrainingSettings) -> None:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        super()._finish(tokenizer, settings)
