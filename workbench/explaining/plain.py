"""An explanation as lines of text, with nothing in them that a terminal would act on."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from workbench.drawing.marks import runs_of
from workbench.explaining import wording
from workbench.explaining.records import Derivation, Explanation, Part, Path, Token, Word
from workbench.subword.encoding.explain import REJECTED_AT_EACH_END


def plain_lines(found: Explanation, width: int = 100) -> Iterator[str]:
    yield f"Text: {_shown(found.text)}"
    for step in found.steps:
        yield f"Text step {step.name}: {_shown(step.text)}"
    name, normalized = found.normalizer
    yield f"Normalizer ({_visible(name)}): {_shown(normalized)}" if name else "Normalizer: none"
    cut = " │ ".join(_label(_pre_token(word)) for word in found.words)
    yield f"Pre-tokenizer ({found.pre_tokenizer or 'none'}): {cut}"
    yield f"Model: {found.model}"
    seen = set()
    for word in found.words:
        if (key := (word.derivation.content, *word.ids)) not in seen:
            seen.add(key)
            title, note = wording.METHODS[word.derivation.method]
            yield from ("", f"  {_label(_pre_token(word))}  {title}: {note}")
            yield from (f"    {line}" for line in _derivation(word.derivation, width - 4))
    yield ""
    added = [
        f"{_tokens(tokens)} {side}"
        for tokens, side in ((found.before, "before"), (found.after, "after"))
        if tokens
    ]
    yield f"Added special tokens: {'; '.join(added) or 'none'}"
    if added:
        yield f"Ids with them: {_ids(found.input_ids)}"
    yield f"Ids: {_ids(found.ids)}"


def _pre_token(word: Word) -> bytes:
    steps = word.derivation.scheme_steps
    return steps.word.encode() if steps else word.derivation.content


def _derivation(found: Derivation, width: int) -> Iterator[str]:
    def named(part: Part) -> str:
        return _label(wording.with_affixes(found, part)) + " (unknown)" * part.unknown

    def scored(path: Path) -> str:
        return f"{path.score:.2f} = " + " + ".join(f"{named(p)} {p.score:.2f}" for p in path.parts)

    if wording.uses_bytes(found):
        yield from _bytes_under_characters(found.content, width)
    for rank, left, right, result in found.merges:
        yield f"rank {rank:>6}: {named(left)} + {named(right)} → {named(result)}"
    if found.method == "bpe" and not found.merges and len(found.parts) > 1:
        yield wording.NO_MERGE
    for _, taken, rejected, count in found.attempts:
        outcome = f"takes {named(taken)}" if taken else wording.GAVE_UP
        yield _rejected(rejected, count) + outcome
    if steps := found.scheme_steps:
        yield f"Escaped form: {_shown(steps.escaped)}"
        for each in steps.escapes:
            yield f"{_shown(each.character)} → {_shown(each.written)}: {each.reason}"
        for match in steps.matches:
            yield f"{_rejected(match.rejected, match.rejected_count)}takes {_shown(match.token)}"
    if found.method == "unigram":
        yield f"best   {scored(found.path)}"
        yield from [f"rival  {scored(path)}" for path in found.rivals] or [wording.NO_RIVAL]
    yield "Pieces: " + " │ ".join(f"{named(part)} {part.id}" for part in found.parts)
    if notes := wording.notes(found):
        yield f"({_visible('; '.join(notes))})"


def _rejected(candidates: Sequence[str], count: int) -> str:
    listed = list(map(_shown, candidates))
    if count > len(listed):
        listed.insert(REJECTED_AT_EACH_END, f"({count - len(listed):,} more)")
    return f"not entries: {' '.join(listed)}; " if listed else ""


def _bytes_under_characters(content: bytes, width: int) -> Iterator[str]:
    cells = [(_label(own), own.hex(" ").upper()) for own, _ in wording.characters(content)]
    rooms = [max(_width(character), len(digits)) for character, digits in cells]
    breaks, used = [0], 0
    for at, room in enumerate(rooms):
        if used and used + room + 3 > width:
            breaks, used = [*breaks, at], 0
        used += room + 3
    for low, high in pairwise([*breaks, len(cells)]):
        row = list(zip(cells[low:high], rooms[low:high], strict=True))
        for line in (0, 1):
            yield " │ ".join(c[line] + " " * (room - _width(c[line])) for c, room in row).rstrip()


def _width(text: str) -> int:
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)


def _label(content: bytes) -> str:
    parts = wording.stretches(content)
    return "".join(f"<{text}>" if is_hex else _shown(text) for text, is_hex in parts)


def _shown(text: str) -> str:
    return "".join(f"[{t}]" if is_mark and len(t) > 1 else t for t, is_mark in runs_of(text))


def _visible(prose: str) -> str:
    return " ".join(map(_shown, prose.split(" ")))


def _tokens(tokens: Iterable[Token]) -> str:
    return ", ".join(f"{_shown(token.text)} {token.id}" for token in tokens)


def _ids(ids: Iterable[int]) -> str:
    return " ".join(map(str, ids))
