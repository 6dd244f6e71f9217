"""A tokenizer as one of the tokenizers library's, with its text steps where they fit."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import tokenizers
from tokenizers import Regex, normalizers

from workbench.adapters.huggingface import HuggingFaceEncoder
from workbench.adapters.layers import Stepped, layers_of, steps_of, with_steps
from workbench.adapters.words import WordEncoder
from workbench.errors import VocabularyError
from workbench.exports.draft import Request, Unknown, commands_left_out, steps_left_out
from workbench.exports.subword_backend import literal, subword_backend, unknown_of
from workbench.exports.word_backend import word_backend
from workbench.subword.tokenizer import Tokenizer
from workbench.text.steps import Step, run_steps
from workbench.tokens import Encoder

_NORMAL_FORMS = ("nfc", "nfd", "nfkc", "nfkd")
# Python lower-cases a sigma that ends a word to its final form, and the library does not.
_CASED = r"[\p{Cased}&&\P{Case_Ignorable}]"
_FINAL_SIGMA = rf"{_CASED}\p{{Case_Ignorable}}*\KΣ(?!\p{{Case_Ignorable}}*{_CASED})"

_MOST_REPLACEMENTS = 500


@dataclass
class Backend:
    tokenizer: tokenizers.Tokenizer
    reference: Encoder
    # Whether the library is to look for special tokens in the text before anything else.
    finds_specials: bool
    left_out: list[str] = field(default_factory=list)
    unknown: Unknown | None = None


def backend_of(request: Request) -> Backend:
    backend = _without_layers(request.base)
    backend.left_out += _carry_steps(backend, request) + commands_left_out(request.encoder)
    return backend


def own_copy(encoder: HuggingFaceEncoder) -> tokenizers.Tokenizer:
    """Its definition as we run it: nothing is cut, padded or left to chance."""
    tokenizer: tokenizers.Tokenizer = tokenizers.Tokenizer.from_str(encoder.model.definition)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    if getattr(tokenizer.model, "dropout", None):
        tokenizer.model.dropout = None
    return tokenizer


def _without_layers(base: Encoder) -> Backend:
    if isinstance(base, HuggingFaceEncoder):
        return Backend(own_copy(base), base, base.recognises_specials)
    if isinstance(base, WordEncoder):
        # Ours knows a special token only as a whole word, as the model's own look-up does.
        return Backend(word_backend(base), base, finds_specials=False)
    if isinstance(base, Tokenizer):
        limit = (
            "Escapes for characters outside the alphabet. A word that has one becomes the "
            f"unknown token, added as id {base.vocab_size}."
        )
        if base.spans_words:
            raise VocabularyError(
                "Some entries span words, and Hugging Face's matcher takes minutes on text that "
                "is not first cut into words. Export a phrase vocabulary as native or subwords."
            )
        # Each costs a pass over the text, so only the commonest get a replacement.
        escaped = base.origin.left_out[:_MOST_REPLACEMENTS]
        tokenizer = subword_backend(base, escaped)
        return Backend(
            tokenizer, base, base.recognises_specials, [limit], unknown_of(base, escaped)
        )
    raise VocabularyError(
        "Hugging Face's files cannot be made from a tiktoken, SentencePiece or TensorFlow Datasets "
        "vocabulary. Load the model by its hub name and export that, or export as native."
    )


def _carry_steps(backend: Backend, request: Request) -> list[str]:
    """Put the steps in front of the normalizer if all of them fit, and say what is left out."""
    layers = [layer for layer in layers_of(request.encoder) if isinstance(layer, Stepped)]
    steps = [s for layer in layers for s in layer.steps if s.applies(layer.mode, layer.ds_id)]
    names = [step.name for step in steps]
    idle = ", ".join(str(step) for step in steps_of(request.encoder) if step not in steps)
    left_out = [f"The text steps for other modes or datasets ({idle})."] if idle else []
    if not steps:
        return left_out
    if not set(names) <= {*_NORMAL_FORMS, "lowercase", "tokenize"}:
        return steps_left_out(request.encoder)
    parts = [part for name in names for part in _normalizers(name)]
    reference = with_steps(request.base, names)
    normalise = normalizers.Sequence(parts).normalize_str
    same_text = all(normalise(text) == reference.prepare(text) for text in request.trial)
    if not same_text or (backend.finds_specials and _disturb_specials(names, backend.tokenizer)):
        return steps_left_out(request.encoder)
    own = backend.tokenizer.normalizer
    backend.tokenizer.normalizer = normalizers.Sequence(parts if own is None else [*parts, own])
    backend.reference = reference
    return left_out


def _disturb_specials(names: Sequence[str], tokenizer: tokenizers.Tokenizer) -> bool:
    """The library finds special tokens before it normalises, and we find them after."""
    steps = list(map(Step, names))
    added = tokenizer.get_added_tokens_decoder().values()
    return "tokenize" in names or any(run_steps(steps, t.content) != t.content for t in added)


def _normalizers(step: str) -> list[normalizers.Normalizer]:
    if step == "lowercase":
        return [normalizers.Replace(Regex(_FINAL_SIGMA), "ς"), normalizers.Lowercase()]
    if step == "tokenize":
        spaces = literal("".join(filter(str.isspace, map(chr, range(sys.maxunicode + 1)))))
        return [normalizers.Replace(Regex(f"[{spaces}]+"), " "), normalizers.Strip()]
    return [getattr(normalizers, step.upper())()]
