"""Characters, words or subwords; from text to ids and back; and characters with no token."""

from collections.abc import Sequence
from functools import cache

import regex

from workbench.explaining.explain import explain
from workbench.explaining.records import Derivation
from workbench.lesson.pictures import (
    bar,
    compared,
    labelled,
    legend,
    more,
    note,
    quoted,
    readable,
    sentence,
    some_tiles,
    spelled,
    tile,
    tiles,
    token_tiles,
    unknown_tokens,
)
from workbench.lesson.step import Input, Setting, Shown, Step, one_line
from workbench.text.samples import SAMPLES
from workbench.tokenizers.samples import ENGLISH_SAMPLE, matched_sample, sample_vocabulary
from workbench.wording import counted

_UNITS = {"Characters": regex.compile(r"(?s)."), "Words": regex.compile(r"\w+|[^\w\s]")}


@cache
def _listed(unit: str) -> frozenset[str]:
    return frozenset(_UNITS[unit].findall(" ".join(SAMPLES["english"].corpus())))


def _three_ways(setting: Setting, text: str) -> Shown:
    text, encoder = one_line(text), setting.encoder
    # Each way's vocabulary size, tokens, unknown tokens and picture.
    ways: dict[str, tuple[int, int, int, str]] = {}
    for unit, pattern in _UNITS.items():
        parts = pattern.findall(text)
        unknown = [part not in _listed(unit) for part in parts]
        drawn = [tile(part, "text" if part in _listed(unit) else "unknown") for part in parts]
        ways[unit] = len(_listed(unit)), len(parts), sum(unknown), some_tiles(drawn, 48, unknown)
    pieces, lost = encoder.split(text), unknown_tokens(encoder, text)
    own = token_tiles(encoder, pieces, ids=False)
    ways[f"{setting.name}'s tokens"] = encoder.vocab_size, len(pieces), lost, own
    largest, longest = max(w[0] for w in ways.values()), max(w[1] for w in ways.values())
    rows = "".join(
        labelled(
            f"{name}, {missing} unknown" if missing else name,
            "",
            body,
            bar(size, largest, f"{size:,} in the vocabulary", "orange")
            + bar(count, longest, f"{counted(count, 'token')} for this sentence"),
        )
        for name, (size, count, missing, body) in ways.items()
    )
    said = "␣ is a space, and red is unknown. The first two lists come from a short English text."
    size, words, missing, _ = ways["Words"]
    here = f"and here {missing} of {words} {'is' if missing == 1 else 'are'} unknown"
    return Shown(
        "A language model cannot read. A tokenizer first splits text into tokens from a fixed "
        "list: its vocabulary. Tokens can be characters, whole words, or parts of words, called "
        "subwords.",
        rows + note(f"{said} {legend(encoder, pieces)}".strip()),
        f"Because there is always another word. This list has {size:,}, "
        f"{here if missing else 'though nothing here is unknown'}. {setting.name} has "
        f"{counted(lost, 'unknown token') if lost else 'no unknown token'} here, and takes "
        f"{counted(len(pieces), 'token')}: {compared(len(pieces), words)} words, and "
        f"{compared(len(pieces), len(text))} characters.",
    )


THREE_WAYS = Step(
    "three-ways",
    "Characters, words or subwords",
    "Type your own name, then a word that you have just made up.",
    "Fewer tokens mean less work for the model. So why not give every word its own token?",
    (
        Input(
            "text", "lesson_ways_text", "Your sentence", "The gardener replanted the smallest trees"
        ),
    ),
    _three_ways,
)


STAGES = ("Words", "Marks", "Tokens", "Ids", "Text again")
# The width of a stage's tiles, in characters: at full size, and at all.
_ROOMY, _WIDEST = 66, 130
_WIDEST_TILE, _GAP = 20, 2
_HOW = {
    "bpe": "Join neighbours, by the merges that it learned.",
    "unigram": "Take the split with the best score.",
    **dict.fromkeys(
        ("wordpiece", "greedy", "scheme"), "Take the longest token that fits, in turn."
    ),
}


def _spelling(found: Derivation) -> list[str]:
    """What the tokenizer starts from, within a word."""
    if steps := found.scheme_steps:
        long = len(steps.escaped) > _WIDEST_TILE
        return [f"{steps.escaped[: _WIDEST_TILE - 2]}…_" if long else steps.escaped]
    return [readable(part.content) for part in found.leaves] or [readable(found.content)]


def _round_trip(setting: Setting, text: str, stage: str) -> Shown:
    text, encoder = one_line(text), setting.encoder
    found = explain(encoder, text)
    words, decoded = found.words, encoder.decode(found.ids)
    methods = [word.derivation.method for word in words]
    spelling = "Each word as it is looked up."
    if "bpe" in methods:
        spelling = "Start from single characters, or their bytes."
    elif "scheme" in methods:
        spelling = "End each word with _, and spell out the unseen."
    stages = {
        "Words": ("First the text is cut into words.", [[word.text] for word in words]),
        "Spelling": (spelling, [_spelling(word.derivation) for word in words]),
        "Tokens": (
            next((_HOW[each] for each in methods if each in _HOW), "Look each one up."),
            [[spelled(encoder, id) for id in word.ids] for word in words],
        ),
        "Ids": (
            "Swap each for its number. The model sees only this.",
            [list(map(str, word.ids)) for word in words],
        ),
    }
    if not found.pre_tokenizer:
        stages["Words"] = ("It reads the whole text, shown here by word.", stages["Words"][1])
    rows = [(name, said, _by_word(parts)) for name, (said, parts) in stages.items()]
    rows.append(("Text again", "Look the ids up, and join the tokens.", sentence(decoded)))
    picture = "".join(
        labelled(name, said, body if at <= STAGES.index(stage) else note("?"))
        for at, (name, said, body) in enumerate(rows)
    )
    return Shown(
        "A model works only with numbers. Every token has one, its id, which is simply its place "
        "in the vocabulary. Turning text into ids is encoding, and the way back is decoding.",
        picture,
        _spaces_answer(setting, text, decoded),
    )


def _spaces_answer(setting: Setting, text: str, decoded: str) -> str:
    pieces, read = setting.encoder.split(text), setting.encoder.prepare(text)
    covered = {at for piece in pieces for at in range(piece.start, piece.end)}
    # Some tokenizers leave a token's own space out of its span.
    covered |= {
        piece.start - 1 for piece in pieces if spelled(setting.encoder, piece.id)[:1] in (" ", "▁")
    }
    spaces = [at in covered for at, character in enumerate(read) if character == " "]
    held, left = sum(spaces), spaces.count(False)
    said = [] if spaces else ["This text has no space."]
    if held:
        said.append(
            f"{setting.name} keeps {counted(held, 'space')} here inside its tokens, so decoding "
            "only has to join them."
        )
    if left:
        said.append(
            f"{setting.name} gives {counted(left, 'space')} here no token. Decoding puts "
            f"{'one back wherever a word ends' if ' ' in decoded else 'none back'}."
        )
    back = "exactly as it was" if decoded == text else "changed"
    return f"{' '.join(said)} The text comes back {back}."


def _by_word(words: Sequence[list[str]]) -> str:
    """A word keeps its tint from one stage to the next."""
    groups: list[str] = []
    room, left_out = _WIDEST, 0
    for at, parts in enumerate(words):
        shown = [part for part in parts if (room := room - _width(part)) >= 0]
        if shown:
            groups.append(tiles(tile(part, "other" if at % 2 else "text") for part in shown))
        room, left_out = room - _GAP, left_out + len(parts) - len(shown)
    return tiles([*groups, more(left_out) if left_out else ""], _WIDEST - room > _ROOMY)


def _width(part: str) -> int:
    return min(len(part), _WIDEST_TILE) + _GAP


ROUND_TRIP = Step(
    "round-trip",
    "From text to ids and back",
    "Guess each stage before you show it. Then change one character, and watch the ids.",
    "The model gets only ids. What becomes of the spaces between words?",
    (
        Input("text", "lesson_trip_text", "Your sentence", "The smallest boats sailed homeward"),
        Input(
            *("stage", "lesson_trip_stage", "Go as far as", "Ids"),
            options=STAGES,
            labels={"Marks": "Spelling"},
            few=STAGES,
        ),
    ),
    _round_trip,
)


def _escapes(setting: Setting, text: str) -> Shown:
    text = one_line(text)
    designs = [
        (setting.name, setting.encoder),
        ("Our small builder", sample_vocabulary(ENGLISH_SAMPLE)),
        ("A small WordPiece", matched_sample("wordpiece")),
    ]
    rows, told = [], []
    for name, encoder in designs:
        pieces = encoder.split(text)
        decoded = encoder.decode(piece.id for piece in pieces)
        kinds = [piece.kind for piece in pieces]
        how, cost = "It needs no special spelling here.", "needs no special spelling"
        if lost := unknown_tokens(encoder, text):
            how = "It gives up, and writes the unknown token."
            cost = f"has {counted(lost, 'unknown token')}, which could stand for anything"
        elif escaped := kinds.count("escape"):
            odd = encoder.prepare(text)[pieces[kinds.index("escape")].start :][:1] or " "
            how = f"An escape gives the character's number: {quoted(odd)} is {ord(odd)}."
            cost = f"spends {escaped} of its {counted(len(pieces), 'token')} on escapes"
        elif in_bytes := kinds.count("byte"):
            how = "It spells the character in UTF-8 bytes, shown in hex."
            cost = f"spends {in_bytes} of its {counted(len(pieces), 'token')} on bytes"
        variant, outcome = "wb-gone", "✕ Lost for good" if lost else "✕ Not quite the same"
        if decoded == text:
            variant, outcome = "wb-kept", "✓ Exactly the same"
        back = f'<span class="wb-outcome {variant}">{outcome}</span> {sentence(decoded)}'
        rows.append(
            labelled(
                name, how, f'{token_tiles(encoder, pieces, 16)}<div class="wb-back">{back}</div>'
            )
        )
        told.append(f"{name} {cost}.")
    return Shown(
        "No vocabulary has a token for every character. There are three designs for the rest: "
        "spell them in bytes, spell their numbers in digits, or give up.",
        "".join(rows),
        f"Length, or else the character itself. {' '.join(told)}",
    )


ESCAPES = Step(
    "escapes",
    "A character it has never seen",
    "Type another emoji or script. Then join it to a word, and see what WordPiece loses.",
    "What does a character with no token cost?",
    (Input("text", "lesson_escapes_text", "Your sentence", "We saw an 🦉 last night"),),
    _escapes,
)
