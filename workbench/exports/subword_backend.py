"""A subword vocabulary made from the stock parts of the tokenizers library.

WordPiece with no continuation prefix is a greedy longest matcher. Replacements in front of it mark
the word ends and write the escapes, and others undo that. None can write `\\123;` for any character
whatever, so a word with a character outside the alphabet becomes an unknown token, the last id.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice, pairwise

import tokenizers
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers, processors

from workbench.adapters.oniguruma import literal
from workbench.catalog.capabilities import GreedyVocabulary
from workbench.errors import VocabularyError
from workbench.exports.draft import Unknown
from workbench.subword.schemes.scheme import WORD_END
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR

_LONGEST_WORD = 2**31 - 1
# Noncharacters and private use: none is a letter, and no normal form changes one.
_SPARE = (range(0xFDD0, 0xFDF0), range(0xF0000, 0x110000))


def subword_backend(
    vocabulary: GreedyVocabulary, escaped_characters: Iterable[str] = ()
) -> tokenizers.Tokenizer:
    """`escaped_characters` are known to be outside the alphabet, and get our ids all the same."""
    alphabet = vocabulary.alphabet
    escaped = sorted({"\n", *(set(escaped_characters) - alphabet)})
    taken = alphabet.union(escaped)
    mark, spare = islice((c for c in map(chr, chain(*_SPARE)) if c not in taken), 2)
    names = _names(vocabulary, mark)
    # Where special tokens are recognised, a typed <unk> must still be plain text.
    unknown = f"<unk{mark}>" if vocabulary.recognises_specials else "<unk>"
    while unknown in names:
        unknown = f"<{unknown}>"
    backend = tokenizers.Tokenizer(
        models.WordPiece(
            {name: token_id for token_id, name in enumerate([*names, unknown])},
            unk_token=unknown,
            continuing_subword_prefix="",
            max_input_chars_per_word=_LONGEST_WORD,
        )
    )
    reserved = names[: len(vocabulary.reserved_tokens)]
    backend.add_special_tokens([*reserved, unknown])
    backend.normalizer = _escaping(mark, spare, escaped)
    backend.pre_tokenizer = pre_tokenizers.Split(WORD_END, "merged_with_previous")
    # A name such as <extra_id_0> must not be read as three words.
    spellings = {
        name: entry
        for name, entry in zip(reserved, vocabulary.token_strings, strict=False)
        if name != entry and (name + WORD_END != entry or TENSOR2TENSOR.words.is_letter(name[-1]))
    }
    backend.decoder = _unescaping(mark, spare, escaped, spellings)
    if vocabulary.specials.end is not None:
        # The template's own syntax could misread a name, so the token goes by a label there.
        end = {"id": "end", "ids": [1], "tokens": [names[1]]}
        backend.post_processor = processors.TemplateProcessing("$A end", "$A end $B end", [end])
    return backend


def unknown_of(vocabulary: GreedyVocabulary, escaped_characters: Iterable[str] = ()) -> Unknown:
    """The export has one unknown token for each word in which we write an escape that it lacks."""
    entries = vocabulary.token_strings
    known = {TENSOR2TENSOR.fallback(character) for character in ("\n", *escaped_characters)}

    def count(ids: Sequence[int]) -> int:
        written = "".join([entries[i] for i in ids if i < len(entries)]).replace("\\\\", "")
        from_an_escape = re.findall(r"\\[0-9][^_]*", written)
        return sum(not known.issuperset(re.findall(r"\\[0-9]+;", w)) for w in from_an_escape)

    def rewrite(ids: Sequence[int]) -> list[int]:
        ends = [at + 1 for at, i in enumerate(ids) if entries[i].endswith(WORD_END)]
        words = (ids[start:end] for start, end in pairwise([0, *ends]))
        return [i for word in words for i in ([len(entries)] if count(word) else word)]

    return Unknown(len(entries), count, rewrite)


def _names(vocabulary: GreedyVocabulary, mark: str) -> list[str]:
    """A distinct string for each id. One with the mark in it can never be matched."""
    # Of two equal entries the later is emitted.
    ids = {entry: token_id for token_id, entry in enumerate(vocabulary.token_strings) if entry}
    names = [
        entry if ids.get(entry) == token_id else f"{entry}{mark}{token_id}"
        for token_id, entry in enumerate(vocabulary.token_strings)
    ]
    for token_id, token in enumerate(vocabulary.reserved_tokens):
        if _is_in_no_word(token) and token not in ids and token not in names[:token_id]:
            names[token_id] = token
        elif vocabulary.recognises_specials:
            raise VocabularyError(
                f"Hugging Face cannot both match the reserved token {token[:40]!r} as a word and "
                "recognise it inside others.",
                "Switch recognition off, or export as native.",
            )
    return names


def _is_in_no_word(token: str) -> bool:
    """A word has letters or other characters. Only its escapes, as in `\\u`, mix the two."""
    if len(set(map(TENSOR2TENSOR.words.is_letter, token.replace(WORD_END, "")))) < 2:
        return False
    without_escapes = re.sub(r"\A(u|[0-9]+;)|\\(u|[0-9]+)", "", token)
    return any(map(TENSOR2TENSOR.words.is_letter, without_escapes))


def _escaping(mark: str, spare: str, escaped: Sequence[str]) -> normalizers.Normalizer:
    letter, other = f"[{_letters()}]", f"[^{_letters()}{literal(mark)}]"
    changes = f"(?<={letter})(?={other})|(?<={other})(?={letter})|(?<=[\\s\\S])\\z"
    replacements: list[tuple[str | Regex, str]] = [
        (mark, spare),
        (Regex(f"(?<={letter}) (?={letter})"), mark),
        (Regex(changes), mark),
        ("\\", "\\\\"),
        (WORD_END, "\\u"),
        *((character, TENSOR2TENSOR.fallback(character)) for character in escaped),
        (mark, WORD_END),
    ]
    return normalizers.Sequence([normalizers.Replace(*pair) for pair in replacements])


def _unescaping(
    mark: str, spare: str, escaped: Sequence[str], spellings: dict[str, str]
) -> decoders.Decoder:
    letter = f"[{_letters()}]"
    in_tokens = [
        *((Regex(f"\\A{literal(name)}\\z"), entry) for name, entry in spellings.items()),
        (Regex(f"{literal(mark)}[0-9]+\\z"), ""),
    ]
    in_text: list[tuple[str | Regex, str]] = [
        (WORD_END, mark),
        ("\\\\", spare),
        ("\\u", WORD_END),
        *((TENSOR2TENSOR.fallback(character), character) for character in escaped),
        (spare, "\\"),
        (Regex(f"(?<={letter}){literal(mark)}+(?={letter})"), " "),
        (mark, ""),
    ]
    return decoders.Sequence(
        [
            *(decoders.Replace(*pair) for pair in in_tokens),
            decoders.Fuse(),
            *(decoders.Replace(*pair) for pair in in_text),
        ]
    )


@cache
def _letters() -> str:
    """Our pinned letters and numbers, since the engine's own follow its Unicode version."""
    ranges = TENSOR2TENSOR.words.letter_ranges
    return "".join(f"{literal(chr(low))}-{literal(chr(high))}" for low, high in ranges)
