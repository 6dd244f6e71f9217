"""BPE, WordPiece and Unigram, trained on the user's corpus with the tokenizers library."""

from collections.abc import Iterator, Sequence
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from workbench.adapters.bare_files import (
    BERT_SPECIALS,
    add_bert_template,
    dress_as_bert,
    dress_as_gpt2,
)
from workbench.adapters.huggingface import HuggingFaceEncoder, HuggingFaceModel
from workbench.adapters.long_words import LONGEST_WORD, PART, cut_long_words
from workbench.adapters.out_of_memory import OutOfMemoryError, reports_no_memory
from workbench.adapters.trainer_process import run_trainer
from workbench.errors import SettingError, first_line
from workbench.origin import Origin, Progress
from workbench.text.blocks import pack
from workbench.text.training.training_text import READING_SHARE, TrainingText
from workbench.wording import counted

_TRAINERS = {"bpe": "BpeTrainer", "wordpiece": "WordPieceTrainer", "unigram": "UnigramTrainer"}


def train_hugging_face(
    algorithm: str, text: TrainingText, size: int, reserved: Sequence[str], progress: Progress
) -> HuggingFaceEncoder:
    """`reserved` begins with our pad and end tokens. WordPiece has BERT's in their place."""
    tokenizer, options = _recipe(algorithm, reserved)
    cut_documents, learning = 0, False

    def waiting() -> None:
        if learning:
            progress("Learning entries", READING_SHARE)
        else:
            text.report()

    def blocks() -> Iterator[bytes]:
        nonlocal cut_documents, learning
        for block in text.blocks():
            parts: list[str] = []
            for document in block.texts:
                first, *rest = cut_long_words(document, tokenizer, waiting)
                parts += [_spaced(first) if algorithm == "unigram" else first, *rest]
                cut_documents += bool(rest)
            yield pack(parts).packed
        learning = True
        waiting()

    recipe = {
        "tokenizer": tokenizer.to_str(),
        "trainer": _TRAINERS[algorithm],
        "options": options | {"vocab_size": size},
    }
    reply = run_trainer(recipe, blocks(), waiting)
    if refusal := reply.get("refusal"):
        if reports_no_memory(refusal):
            raise OutOfMemoryError
        raise SettingError(
            f"{algorithm} cannot train {size:,} entries on this corpus: "
            f"{first_line(Exception(refusal))}.",
            "Ask for a larger size, or give more text.",
        )
    trained = Tokenizer.from_str(reply["tokenizer"])
    waiting()
    _finish(algorithm, trained, end=reserved[1])
    notices = (_cut_notice(algorithm, trained, cut_documents),) if cut_documents else ()
    return HuggingFaceEncoder(HuggingFaceModel(trained.to_str()), Origin(notices=notices))


def _recipe(algorithm: str, reserved: Sequence[str]) -> tuple[Tokenizer, dict[str, Any]]:
    """None of them changes case or normalises, so that a comparison with ours is fair."""
    if algorithm == "bpe":
        tokenizer = Tokenizer(models.BPE())
        dress_as_gpt2(tokenizer)
        every_byte = pre_tokenizers.ByteLevel.alphabet()
        return tokenizer, {"special_tokens": list(reserved), "initial_alphabet": every_byte}
    if algorithm == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        dress_as_bert(tokenizer, lowercase=False)
        return tokenizer, {"special_tokens": list(dict.fromkeys([*BERT_SPECIALS, *reserved[2:]]))}
    tokenizer = Tokenizer(models.Unigram())
    # The parts of a cut word must not look like the starts of words. `_spaced` marks those.
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    tokenizer.decoder = decoders.Metaspace()
    specials = list(dict.fromkeys([*reserved, "<unk>"]))
    return tokenizer, {"special_tokens": specials, "unk_token": "<unk>"}


def _spaced(text: str) -> str:
    """As Metaspace begins a document."""
    return text if text[:1] in " ▁" else f" {text}"


def _finish(algorithm: str, tokenizer: Tokenizer, end: str) -> None:
    if algorithm == "wordpiece":
        add_bert_template(tokenizer)
        return
    if algorithm == "unigram":
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {end}", pair=f"$A {end} $B {end}", special_tokens=[(end, 1)]
    )


def _cut_notice(algorithm: str, tokenizer: Tokenizer, documents: int) -> str:
    notice = (
        f"Words of over {LONGEST_WORD:,} characters, in {counted(documents, 'document')}, were cut "
        f"into parts of {PART} for training. "
    )
    if algorithm != "wordpiece":
        return notice + "Encoding takes them whole."
    return notice + (
        f"wordpiece encodes any word of over {tokenizer.model.max_input_chars_per_word} characters "
        "as [UNK]: put spaces in them, or choose bpe."
    )
