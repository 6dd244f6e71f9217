"""A vocabulary of the unicode scheme, made from the stock parts of the tokenizers library.

The normalizer marks the end of each word with ▁. A pattern then cuts the greedy pieces, and a BPE
model with no merges looks each up, or falls back on bytes. So any text gets our ids.
"""

import tokenizers
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers

from workbench.adapters.oniguruma import literal, ranges
from workbench.adapters.post_processor import post_processor
from workbench.catalog.capabilities import GreedyVocabulary
from workbench.errors import VocabularyError
from workbench.exports.format_names import export_as
from workbench.exports.greedy_pattern import greedy_pattern
from workbench.subword.schemes.scheme import WORD_END
from workbench.subword.schemes.unicode import EXPORT_ESCAPE, EXPORT_WORD_END, UNICODE
from workbench.subword.schemes.word_rule import WHITE_SPACE

# In the order in which they are applied. They are undone in the other.
_ESCAPES = {EXPORT_ESCAPE: f"{EXPORT_ESCAPE}!", EXPORT_WORD_END: f"{EXPORT_ESCAPE}_"}
# No text is written with this, so it sets apart what is never to be matched.
_NOTHING = EXPORT_ESCAPE * 2
_Replacement = tuple[str | Regex, str]


def unicode_backend(vocabulary: GreedyVocabulary) -> tokenizers.Tokenizer:
    reserved, alphabet = vocabulary.reserved_tokens, vocabulary.alphabet
    if missing := UNICODE.required.difference(vocabulary.symbols):
        raise VocabularyError(
            f"This vocabulary has no entry for {UNICODE.spell(min(missing))!r}, which Hugging "
            "Face's files need.",
            "Edit it with no other change, which adds the missing entries.",
        )
    ids: dict[str, int] = {}
    matchable = []
    for token_id, entry in enumerate(vocabulary.symbols[len(reserved) :], len(reserved)):
        if UNICODE.has_fallback(entry):
            ids[UNICODE.spell(entry)] = token_id
            continue
        words = list(map(UNICODE.read, entry.split(WORD_END)))
        ids[name := EXPORT_WORD_END.join(map(_escaped, words))] = token_id
        matchable += [name] if alphabet.issuperset("".join(words)) else []
    for token_id, token in enumerate(reserved):
        if (token in ids or len(token) == 1) and not vocabulary.recognises_specials:
            raise VocabularyError(
                f"Hugging Face cannot tell the special token {token[:40]!r} from the same text.",
                export_as("native", before="Have special tokens recognised"),
            )
        ids[token] = token_id
    # An entry that a later one or a special token hides keeps its id under another name.
    hidden = set(range(vocabulary.vocab_size)).difference(ids.values())
    ids |= {f"{_NOTHING}{token_id}": token_id for token_id in hidden}
    backend = tokenizers.Tokenizer(models.BPE(ids, [], byte_fallback=True, ignore_merges=True))
    backend.add_special_tokens(reserved)
    backend.normalizer = _marking_words()
    pieces = Regex(f"{greedy_pattern(matchable)}|[\\s\\S]")
    backend.pre_tokenizer = pre_tokenizers.Split(pieces, "isolated")
    backend.decoder = _joining_words(reserved)
    backend.post_processor = post_processor(vocabulary.specials, backend)
    return backend


def _escaped(text: str) -> str:
    for character, escape in _ESCAPES.items():
        text = text.replace(character, escape)
    return text


def _marking_words() -> normalizers.Normalizer:
    letters = ranges(UNICODE.words.letter_ranges)
    lone = f"(?:{EXPORT_ESCAPE}.|[^{letters}{literal(WHITE_SPACE)}])"
    # \K keeps the word, so that only the space implied after it, if any, is replaced.
    word_end = f"(?:{lone}?[{letters}]++|[^{letters}]++)\\K(?: (?=[{letters}]))?"
    replacements: list[_Replacement] = [*_ESCAPES.items(), (Regex(word_end), EXPORT_WORD_END)]
    return normalizers.Sequence([normalizers.Replace(*pair) for pair in replacements])


def _joining_words(reserved: list[str]) -> decoders.Decoder:
    letter = f"[{ranges(UNICODE.words.letter_ranges)}]"
    # Special tokens pass through the decoder too, and must come out as they are.
    protected = [
        decoders.Replace(Regex(f"\\A{literal(token)}\\z"), _NOTHING + _escaped(token))
        for token in reserved
        if _escaped(token) != token or UNICODE.words.is_letter(token[0])
    ]
    replacements: list[_Replacement] = [
        (Regex(f"(?<={letter}){EXPORT_WORD_END}+(?={letter})"), " "),
        (EXPORT_WORD_END, ""),
        (_NOTHING, ""),
        *((escape, character) for character, escape in reversed(_ESCAPES.items())),
    ]
    fused = [decoders.ByteFallback(), decoders.Fuse()]
    return decoders.Sequence([*protected, *fused, *(decoders.Replace(*r) for r in replacements)])
