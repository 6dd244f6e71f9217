"""Training with the tokenizers library, in a process of its own.

None of its algorithms here changes case or normalizes, so that a comparison with ours is fair.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from tokenizers import Tokenizer, processors

from workbench.adapters.huggingface import HuggingFaceEncoder, HuggingFaceModel
from workbench.adapters.out_of_memory import OutOfMemoryError, reports_no_memory
from workbench.adapters.training.adapter_trainer import AdapterTrainer
from workbench.adapters.training.long_words import LONGEST_WORD, PART, cut_long_words
from workbench.adapters.training.process import run_trainer
from workbench.algorithm_trainer import TrainingSettings
from workbench.errors import SettingError, first_line
from workbench.origin import Origin
from workbench.text.blocks import pack
from workbench.text.training.training_text import READING_SHARE, TrainingText
from workbench.wording import counted


class LibraryTrainer(AdapterTrainer):
    # The name of its class in `tokenizers.trainers`.
    library_class: ClassVar[str]

    @staticmethod
    @abstractmethod
    def untrained(settings: TrainingSettings) -> tuple[Tokenizer, dict[str, Any]]:
        """The tokenizer to be trained, and the options of the library's trainer."""

    def _begin(self, document: str) -> str:
        """A document, or the first part of one, as the trainer is to see it."""
        return document

    def _finish(self, tokenizer: Tokenizer, settings: TrainingSettings) -> None:
        end = settings["reserved_tokens"][1]
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"$A {end}", pair=f"$A {end} $B {end}", special_tokens=[(end, 1)]
        )

    def _fate_of_long_words(self, tokenizer: Tokenizer) -> str:
        return "Encoding takes them whole."

    def _learn(self, text: TrainingText, settings: TrainingSettings) -> HuggingFaceEncoder:
        tokenizer, options = self.untrained(settings)
        cut_documents, learning = 0, False

        def waiting() -> None:
            if learning:
                self.progress("Learning entries", READING_SHARE)
            else:
                text.report()

        def blocks() -> Iterator[bytes]:
            nonlocal cut_documents, learning
            for block in text.blocks():
                parts: list[str] = []
                for document in block.texts:
                    first, *rest = cut_long_words(document, tokenizer, waiting)
                    parts += [self._begin(first), *rest]
                    cut_documents += bool(rest)
                yield pack(parts).packed
            learning = True
            waiting()

        recipe = {
            "tokenizer": tokenizer.to_str(),
            "trainer": self.library_class,
            "options": {"vocab_size": settings["size"]} | options,
        }
        reply = run_trainer(recipe, blocks(), waiting)
        if refusal := reply.get("refusal"):
            if reports_no_memory(refusal):
                raise OutOfMemoryError
            raise SettingError(
                f"{self.name} cannot train {settings['size']:,} entries on this corpus: "
                f"{first_line(Exception(refusal))}.",
                "Ask for a larger size, or give more text.",
            )
        trained = Tokenizer.from_str(reply["tokenizer"])
        waiting()
        self._finish(trained, settings)
        cut = (
            f"Words of over {LONGEST_WORD:,} characters, in {counted(cut_documents, 'document')}, "
            f"were cut into parts of {PART} for training. {self._fate_of_long_words(trained)}"
        )
        origin = Origin(notices=(cut,) if cut_documents else ())
        return HuggingFaceEncoder(HuggingFaceModel(trained.to_str()), origin)
