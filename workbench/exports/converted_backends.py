"""A tiktoken encoding or a SentencePiece model as a tokenizer of the tokenizers library."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from workbench.adapters.oniguruma import literal
from workbench.adapters.patterns import for_oniguruma
from workbench.adapters.post_processor import post_processor
from workbench.editing.algorithms.bpe import Bpe
from workbench.editing.algorithms.matching import NEVER
from workbench.editing.algorithms.vocabulary import Vocabulary
from workbench.editing.formats.opening import opener
from workbench.errors import VocabularyError, first_line
from workbench.exports.draft import Tied
from workbench.exports.format_names import export_as
from workbench.tokens import Encoder


def converted_backend(encoder: Encoder) -> Tokenizer | None:
    opening = opener(encoder)
    if opening is None:
        return None
    vocabulary = opening().vocabulary
    convert = _of_tiktoken if vocabulary.byte_level else _of_sentencepiece
    tokenizer = convert(encoder, vocabulary)
    specials = (item.token for item in vocabulary.items if item.role == "special")
    tokenizer.add_special_tokens([AddedToken(token, normalized=False) for token in specials])
    tokenizer.post_processor = post_processor(encoder.specials, tokenizer)
    return tokenizer


def normalised_differently(encoder: Encoder, tokenizer: Tokenizer) -> Callable[[str], bool] | None:
    """For SentencePiece, whose table of characters the library applies in a way of its own."""
    ours, theirs = getattr(encoder, "normalize", None), tokenizer.normalizer
    return None if ours is None else lambda text: ours(text) != theirs.normalize_str(text)


def scoring_the_same(encoder: Any, tokenizer: Tokenizer) -> Tied | None:
    """For SentencePiece's Unigram, which adds scores in 32 bits where the library uses 64."""
    if not (hasattr(encoder, "proto") and isinstance(tokenizer.model, models.Unigram)):
        return None
    scores = [piece.score for piece in encoder.proto().pieces]

    def tied(ours: list[int], theirs: list[int]) -> bool:
        if encoder.decode(ours) != encoder.decode(theirs):
            return False
        return math.isclose(*(sum(scores[i] for i in ids) for ids in (ours, theirs)), rel_tol=1e-6)

    return tied


def _of_tiktoken(encoder: Any, vocabulary: Vocabulary) -> Tokenizer:
    assert isinstance(vocabulary, Bpe)
    try:
        pattern = Regex(for_oniguruma(encoder.model.pattern))
    except Exception as error:
        raise VocabularyError(
            f"Hugging Face cannot read this encoding's pattern: {first_line(error)}.",
            export_as("tiktoken", "native"),
        ) from None
    merges = list(vocabulary.merges_in_order)
    tokenizer = Tokenizer(models.BPE(vocabulary.ids, merges, ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(pattern, "removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _of_sentencepiece(encoder: Any, vocabulary: Vocabulary) -> Tokenizer:
    proto, items, unknown = encoder.proto(), vocabulary.items, encoder.specials.unknown
    if proto.trainer_spec.treat_whitespace_as_suffix:
        raise VocabularyError(
            "This SentencePiece model marks the ends of words, which Hugging Face's files cannot.",
            export_as("native"),
        )
    # SentencePiece takes a user-defined piece wherever it stands.
    defined = [piece.piece for piece in proto.pieces if piece.type == piece.USER_DEFINED]
    cuts = []
    if defined:
        longest_first = map(literal, sorted(defined, key=len, reverse=True))
        cuts.append(pre_tokenizers.Split(Regex("|".join(longest_first)), "isolated"))
    if isinstance(vocabulary, Bpe):
        model: Any = models.BPE(
            vocabulary.ids,
            list(vocabulary.merges_in_order),
            unk_token=items[unknown].token,
            fuse_unk=True,
            byte_fallback=vocabulary.byte_fallback,
            ignore_merges=bool(defined),
        )
    else:
        scores = {i.token: i.score if i.role == "learned" else NEVER for i in items}
        scores |= dict.fromkeys(defined, 0.0)
        model = models.Unigram(list(scores.items()), unknown, vocabulary.byte_fallback)
        if borders := "|".join(dict.fromkeys(_borders(vocabulary))):
            cuts.append(pre_tokenizers.Split(Regex(borders), "merged_with_next"))
    tokenizer, spec = Tokenizer(model), proto.normalizer_spec
    tokenizer.normalizer = normalizers.Sequence(list(_normalizers(spec)))
    if cuts:
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(cuts)
    stages = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    stages += [decoders.Strip(" ", 1, 0)] if spec.add_dummy_prefix else []
    tokenizer.decoder = decoders.Sequence(stages)
    return tokenizer


def _normalizers(spec: Any) -> Iterator[Any]:
    if "nfkc" in spec.name:
        # The library applies the table to short clusters only, and so would not compose Hangul.
        yield normalizers.NFC()
    if spec.precompiled_charsmap:
        yield normalizers.Precompiled(spec.precompiled_charsmap)
    if spec.remove_extra_whitespaces:
        yield normalizers.Replace(Regex(r"\A +| +\z|(?<= ) +"), "")
    if spec.add_dummy_prefix:
        yield normalizers.Prepend("▁")
    if spec.escape_whitespaces:
        yield normalizers.Replace(" ", "▁")


def _borders(vocabulary: Vocabulary) -> Iterator[str]:
    """Where to cut so that <s> or <0x41> in a text is not matched, if it has unknown characters.

    No low score can stop that, as an unknown character scores lower still.
    """
    known = vocabulary.ids
    for item in vocabulary.items:
        if item.role in ("special", "byte"):
            token = item.token
            pairs = dict(enumerate(pairwise(token), 1))
            places = [at for at, (a, b) in pairs.items() if a not in known or b not in known]
            # A run of unknown characters is one token, so a cut within it is the last resort.
            for at in sorted(places, key=lambda at: known.keys().isdisjoint(pairs[at]))[:1]:
                # Only within the whole spelling, as a longer entry may hold the same two.
                start, rest = literal(token[: at + 1]), literal(token[at + 1 :])
                yield f"{literal(token[at])}(?<={start})(?={rest})"
