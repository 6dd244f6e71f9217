"""An explanation in HTML, for Inspect's panel and for a notebook."""

from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files

from workbench.explaining import wording
from workbench.explaining.html_parts import (
    MOST_ROWS,
    Step,
    id_list,
    literal,
    match_row,
    more,
    numbered,
    rows,
)
from workbench.explaining.records import Attempt, Derivation, Explanation, Part, Path, Token, Word
from workbench.explaining.tree import grid, merge_tree
from workbench.subword.encoding.explain import Escape
from workbench.subword.encoding.explain import Explanation as SchemeSteps

_STRUCK = "; struck-out candidates are not in the vocabulary"


@cache
def styles() -> str:
    return files(__package__).joinpath("explanation.css").read_text(encoding="utf-8")


def notebook_markup(found: Explanation) -> str:
    words, (normalizer, normalized) = found.words, found.normalizer
    distinct = list({(word.derivation.content, *word.ids): word for word in words}.values())
    details = (
        f"<details{' open' * (len(distinct) <= 8)}><summary>{pre_token(word)}</summary>"
        f"{numbered([*model_steps(word.derivation), ('Ids', '', id_list(word.ids))])}</details>"
        for word in distinct
    )
    steps = [
        ("Text", "", literal(found.text, "wb-word")),
        *(("Text step", step.name, literal(step.text)) for step in found.steps),
        ("Normalizer", normalizer or "none", literal(normalized) if normalizer else ""),
        pre_tokenizer_step(found.pre_tokenizer, words),
        ("Model", found.model, rows(details, len(distinct))),
        added_step(found.before, found.after),
        ("Ids", "without added special tokens", f"<code>{' '.join(map(str, found.ids))}</code>"),
    ]
    return f'<style>{styles()}</style><div class="wb-markup">{numbered(steps)}</div>'


def pre_token(word: Word) -> str:
    steps = word.derivation.scheme_steps
    return literal(steps.word if steps else word.derivation.content)


def pre_tokenizer_step(name: str, words: Sequence[Word]) -> Step:
    shown = " ".join(map(pre_token, words[:MOST_ROWS])) + more(len(words))
    return "Pre-tokenizer", name or f"none: {wording.UNCUT}", shown


def added_step(before: Sequence[Token], after: Sequence[Token]) -> Step:
    if not before and not after:
        return "Added special tokens", "none", ""
    sides = (
        " ".join(f"{literal(token.text)} <small>id {token.id}</small>" for token in tokens)
        for tokens in (before, after)
    )
    return "Added special tokens", "round the whole text, for a model", " … ".join(sides)


def model_steps(found: Derivation) -> list[Step]:
    """What the model did with a word, and the pieces that came of it."""
    if found.scheme_steps:
        return scheme_steps(found.scheme_steps)
    title, note = wording.METHODS[found.method]
    body = grid(found) if wording.uses_bytes(found) else ""
    if found.method == "bpe":
        body = merge_tree(found)
    elif found.method == "unigram":
        body += _path(found, found.path, "wb-taken")
    elif found.attempts:
        note += _STRUCK
        body += rows((_attempt(found, each) for each in found.attempts), len(found.attempts))
    steps = [(title, note, body)]
    if found.method == "unigram":
        rivals = [_path(found, path, "") for path in found.rivals]
        steps.append(("Nearest rivals", "" if rivals else wording.NO_RIVAL, rows(rivals, 0)))
    pieces = " ".join(_part(found, part, "wb-taken") for part in found.parts[:MOST_ROWS])
    return [*steps, ("Pieces", "; ".join(wording.notes(found)), pieces + more(len(found.parts)))]


def scheme_steps(word: SchemeSteps) -> list[Step]:
    escaped = literal(word.escaped) + rows(map(_escape, word.escapes), len(word.escapes))
    matches = (
        match_row(
            match.rejected,
            match.rejected_count,
            f"{literal(match.token, 'wb-taken')} <small>id {match.id}</small>",
        )
        for match in word.matches
    )
    pieces = " ".join(literal(match.token, "wb-taken") for match in word.matches[:MOST_ROWS])
    return [
        ("Escaped form", "_ marks the end of a word", escaped),
        ("Longest match", f"from the left{_STRUCK}", rows(matches, len(word.matches))),
        ("Pieces", "", pieces + more(len(word.matches))),
    ]


def _part(found: Derivation, part: Part, style: str) -> str:
    return literal(wording.with_affixes(found, part), "wb-lost" if part.unknown else style)


def _attempt(found: Derivation, attempt: Attempt) -> str:
    outcome = f"<small>{wording.GAVE_UP}</small>"
    if taken := attempt.taken:
        outcome = f"{_part(found, taken, 'wb-taken')} <small>id {taken.id}</small>"
    return match_row(attempt.rejected, attempt.rejected_count, outcome)


def _path(found: Derivation, path: Path, style: str) -> str:
    parts = "".join(
        f"<span>{_part(found, part, style)}<small>{part.score:.2f}</small></span>"
        for part in path.parts[:MOST_ROWS]
    )
    return f'<div class="wb-path">{parts}{more(len(path.parts))}<b>{path.score:.2f}</b></div>'


def _escape(found: Escape) -> str:
    name = f"U+{ord(found.character):04X} {found.name}".strip()
    return (
        f"{literal(found.character)} → {literal(found.written, 'wb-escaped')} "
        f"<small>{escape(name)}. {escape(found.reason)}</small>"
    )
