"""One word under the chosen tokenizer: how it is split, and guessing that first."""

from html import escape
from itertools import pairwise

import regex

from workbench.errors import notify
from workbench.explaining.explain import explain
from workbench.explaining.markup import model_steps, numbered
from workbench.explaining.records import Derivation
from workbench.lesson.pictures import (
    is_right_to_left,
    legend,
    note,
    quoted,
    spelled,
    token_tiles,
    with_marks,
)
from workbench.lesson.step import Input, Setting, Shown, Step
from workbench.tokens import Encoder, Piece
from workbench.wording import counted

MOST_CHARACTERS, MOST_WORDS = 24, 12
_BEFORE = "a "
# Other punctuation stays, as in C#, __init__ and len().
_AROUND = regex.compile(r"^[\p{Quotation_Mark}¿¡]+|[\p{Quotation_Mark}\p{Terminal_Punctuation}…]+$")
_LONGEST_FIRST = "takes the longest token that fits the start of a word, again and again"
_RULES = {
    "bpe": "starts from single characters or bytes, and replays the merges that it learned, "
    "the earliest first",
    "whole": "takes a word whole if it is a token, and otherwise replays its merges",
    "unigram": "has a score for each token, and takes the split with the best sum",
    "bytes": "makes each byte a token",
    **dict.fromkeys(("wordpiece", "greedy", "scheme"), _LONGEST_FIRST),
}


def words_in(text: str, most: int) -> list[str]:
    """Without the quotes and stops around them."""
    typed = text.split()
    words = [_AROUND.sub("", word) or word for word in typed]
    if len(words) > most or max(map(len, words)) > MOST_CHARACTERS:
        notify(
            f"There is room for {counted(most, 'word')} of up to {MOST_CHARACTERS} characters, "
            "so the rest is left out.",
            "word-shortened",
        )
    return [word[:MOST_CHARACTERS] for word in words[:most]]


def in_a_sentence(encoder: Encoder, word: str) -> tuple[str, list[Piece], set[int]]:
    """The word as it is read after a space, its tokens, and the characters before each cut."""
    read = encoder.prepare(_BEFORE + word)
    start = read.find(" ") + 1
    pieces = [piece for piece in encoder.split(_BEFORE + word) if piece.end >= start]
    cuts = {after.start - start for before, after in pairwise(pieces) if before.end <= after.start}
    return read[start:], pieces, cuts & set(range(1, len(read) - start))


def _derivations(encoder: Encoder, word: str) -> list[Derivation]:
    words = explain(encoder, _BEFORE + word).words
    return [each.derivation for each in words if each.end >= len(_BEFORE)]


def _rule(setting: Setting, found: list[Derivation]) -> str:
    rules = (_RULES[each.method] for each in found if each.method in _RULES)
    return f"{setting.name} {next(rules, 'looks the text up in its vocabulary')}."


def _workings(found: list[Derivation]) -> str:
    lists = "".join(numbered(model_steps(each)[:-1]) for each in found)
    return f'<div class="wb-markup">{lists}</div>'


def _word(setting: Setting, word: str) -> Shown:
    [word], encoder = words_in(word, 1), setting.encoder
    found, (_, pieces, _) = _derivations(encoder, word), in_a_sentence(encoder, word)
    alone = encoder.split(word)
    names = " ".join(quoted(spelled(encoder, piece.id)) for piece in alone[:8])
    answer = "Not here. It has the same ids at the start of a text as after a space."
    # A space that is a token by itself changes none of the word's.
    own = [[p.id for p in each if spelled(encoder, p.id).strip(" ▁")] for each in (alone, pieces)]
    if own[0] != own[1]:
        answer = (
            f"Yes. With no space before it, this word has other ids: {names}"
            f"{'…' if alone[8:] else ''}. The model has to learn that both are one word."
        )
    result = note(f"After a space, {quoted(word)} is {counted(len(pieces), 'token')}:")
    chunks = f" It first cuts this word into {len(found)} parts, and no token crosses a cut."
    return Shown(
        _rule(setting, found) + (chunks if found[1:] else ""),
        f'<div class="wb-columns wb-worked">{_workings(found)}'
        f"<div>{result}{token_tiles(encoder, pieces)}{note(legend(encoder, pieces))}</div></div>",
        answer,
    )


WORD = Step(
    "word",
    "How one word is split",
    "Follow the split from its start. Then try a capital letter, or a word in another script.",
    "Does it matter whether a space comes before the word?",
    (Input("word", "lesson_word_text", "Your word", "unhappiness"),),
    _word,
)


def _round(encoder: Encoder, typed: str) -> str:
    word, pieces, cuts = in_a_sentence(encoder, typed)
    board = "".join(
        (
            f'<button class="wb-guess-gap"{" data-cut" if at in cuts else ""} '
            f'aria-label="Cut after {escape(with_marks(word[:at]))}"></button>'
            if at
            else ""
        )
        + f'<span class="wb-guess-letter">{escape(with_marks(character))}</span>'
        for at, character in enumerate(word)
    )
    why = token_tiles(encoder, pieces)
    if len(pieces) > len(cuts) + 1:
        why += note("Some cuts fall inside a character or at an end, where you cannot mark them.")
    if len(found := _derivations(encoder, typed)) == 1:
        why += f"<details><summary>Why</summary>{_workings(found)}</details>"
    return (
        f'<div class="wb-guess-round"><div class="wb-guess-word" role="group" '
        f'dir="{"rtl" if is_right_to_left(word) else "ltr"}" style="--places: {1.5 * len(word)}" '
        f'aria-label="Where is {escape(with_marks(word))} cut?">{board}</div>'
        '<div class="wb-guess-said" aria-live="polite"></div>'
        f'<div class="wb-guess-why" hidden>{why}</div></div>'
    )


def _guess(setting: Setting, words: str) -> Shown:
    listed, encoder = words_in(words, MOST_WORDS), setting.encoder
    rounds = "".join(_round(encoder, word) for word in listed)
    splits = (in_a_sentence(encoder, word)[1] for word in listed)
    whole = sum(len(own) == 1 and own[0].id != encoder.specials.unknown for own in splits)
    return Shown(
        f"{_rule(setting, _derivations(encoder, listed[0]))} Each word here comes after a space.",
        f'<div class="wb-guess" data-testid="wb-guess">{rounds}'
        '<div class="wb-guess-controls" data-unsaved><button class="wb-guess-reveal"></button>'
        "<button>Next word</button><span></span></div></div>",
        "Only by luck. A tokenizer knows which strings are in its vocabulary, and nothing of "
        f"what they mean. Of {counted(len(listed), 'word')} here, {setting.name} keeps "
        f"{whole or 'none'} whole.",
    )


STEP = Step(
    "guess",
    "Guess the split",
    "Click where the cuts will fall, or use ← → and space. Then reveal them.",
    "Do the cuts follow a word's meaning?",
    (
        Input(
            *("words", "lesson_guess_text", "Words to guess, between spaces"),
            "rewriting together hummingbird strawberry lighthouse misunderstood",
        ),
    ),
    _guess,
)
