"""BPE, WordPiece and Unigram, trained on the user's corpus with the tokenizers library."""

from collections.abc import Sequence
from contextvars import copy_context
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from workbench.adapters.bare_files import (
    BERT_SPECIALS,
    add_bert_template,
    dress_as_bert,
    dress_as_gpt2,
)
from workbench.adapters.huggingface import HuggingFaceEncoder, HuggingFaceModel
from workbench.errors import SettingError, first_line
from workbench.origin import Origin, Progress
from workbench.text.holdout import READING_SHARE, TrainingText


def train_hugging_face(
    algorithm: str, text: TrainingText, size: int, reserved: Sequence[str], progress: Progress
) -> HuggingFaceEncoder:
    """`reserved` begins with our pad and end tokens. WordPiece has BERT's in their place."""
    tokenizer, trainer = _recipe(algorithm, size, reserved)
    failures: list[BaseException] = []

    def batches() -> Any:
        # The library finishes training before it raises what its iterator raised.
        try:
            for block in text.blocks():
                yield list(block.texts)
            progress("Learning entries", READING_SHARE)
        except BaseException as error:
            failures.append(error)

    # It reads from threads of its own, where the caller's notices would be lost.
    context, reading = copy_context(), batches()
    try:
        tokenizer.train_from_iterator(iter(lambda: context.run(next, reading, None), None), trainer)
    except BaseException as error:
        if not failures and not isinstance(error, KeyboardInterrupt):
            raise SettingError(
                f"{algorithm} cannot train {size:,} entries on this corpus: {first_line(error)}. "
                "Ask for a larger size, or give more text."
            ) from None
        failures.append(error)
    if failures:
        raise failures[0]
    if algorithm == "wordpiece":
        add_bert_template(tokenizer)
    else:
        end = reserved[1]
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"$A {end}", pair=f"$A {end} $B {end}", special_tokens=[(end, 1)]
        )
    return HuggingFaceEncoder(HuggingFaceModel(tokenizer.to_str()), Origin())


def _recipe(algorithm: str, size: int, reserved: Sequence[str]) -> tuple[Tokenizer, Any]:
    """None of them changes case or normalises, so that a comparison with ours is fair."""
    common: dict[str, Any] = {"vocab_size": size, "show_progress": False}
    if algorithm == "bpe":
        tokenizer = Tokenizer(models.BPE())
        dress_as_gpt2(tokenizer)
        every_byte = pre_tokenizers.ByteLevel.alphabet()
        return tokenizer, trainers.BpeTrainer(
            special_tokens=list(reserved), initial_alphabet=every_byte, **common
        )
    if algorithm == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        dress_as_bert(tokenizer, lowercase=False)
        specials = list(dict.fromkeys([*BERT_SPECIALS, *reserved[2:]]))
        return tokenizer, trainers.WordPieceTrainer(special_tokens=specials, **common)
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    specials = list(dict.fromkeys([*reserved, "<unk>"]))
    return tokenizer, trainers.UnigramTrainer(special_tokens=specials, unk_token="<unk>", **common)
