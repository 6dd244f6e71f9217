"""WordPiece, with BERT's special tokens in place of our pad and end tokens."""

from typing import Any

from tokenizers import Tokenizer, models

from workbench.adapters.bare_files import BERT_SPECIALS, add_bert_template, dress_as_bert
from workbench.adapters.training.library_trainer import LibraryTrainer
from workbench.algorithm_trainer import TrainingSettings


class WordPieceTrainer(LibraryTrainer):
    library_class = "WordPieceTrainer"
    repeatable = False

    @staticmethod
    def untrained(settings: TrainingSettings) -> tuple[Tokenizer, dict[str, Any]]:
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        dress_as_bert(tokenizer, lowercase=False)
        specials = dict.fromkeys([*BERT_SPECIALS, *settings["reserved_tokens"][2:]])
        return tokenizer, {"special_tokens": list(specials)}

    def _finish(self, tokenizer: Tokenizer, settings: TrainingSettings) -> None:
        add_bert_template(tokenizer)

    def _fate_of_long_words(self, tokenizer: Tokenizer) -> str:
        return (
            f"wordpiece encodes any word of over {tokenizer.model.max_input_chars_per_word} "
            "characters as [UNK]: put spaces in them, or choose bpe."
        )
