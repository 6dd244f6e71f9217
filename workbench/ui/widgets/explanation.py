"""The panel that explains a chosen word, step by step. All of the user's text in it is escaped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

import regex

from workbench.catalog.capabilities import Commanding, Explaining, offering
from workbench.drawing.marks import runs_of
from workbench.subword.encoding.explain import (
    REJECTED_AT_EACH_END,
    Escape,
    Explanation,
    Match,
)
from workbench.subword.schemes.unicode import UNICODE
from workbench.tokens import Encoder, Piece

_MOST_WORDS = 4
_MOST_ROWS = 40
_MOST_CHARACTERS = 240
_SEARCHED_FOR_AN_EXAMPLE = 2000
_WORD_BEFORE = regex.compile(r"(?r)[\p{L}\p{M}\p{N}]+")
_WORD_AFTER = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_SPELLINGS = {
    "Ġ": "Ġ is a space",
    "Ċ": "Ċ is a newline",
    "▁": "▁ marks the start of a word",
    "##": "## continues a word",
}


@dataclass(frozen=True)
class Panel:
    span: tuple[int, int]
    html: str


def explain_span(
    encoder: Encoder, text: str, pieces: Sequence[Piece], span: tuple[int, int]
) -> Panel | None:
    """Explain the words in a span of the text, as it is after any text steps."""
    start, end = span
    if start == end:
        start, end = max(start - 1, 0), max(end, 1)
    explaining, commanded = offering(encoder, Explaining), offering(encoder, Commanding)
    low, high = 0, len(text)
    # No word reaches across a command or another tokenizer's special token.
    for piece in pieces if commanded or not explaining else ():
        if piece.kind != "special" or piece.id == encoder.specials.unknown:
            continue
        if piece.start <= start < piece.end:
            return _explain_special(text, piece, "Command" if commanded else "Special token")
        if piece.start > start:
            high = piece.start
            break
        low = piece.end
    if not explaining:
        return _explain_by_pieces(encoder, text, pieces, _widened(text, start, end, low, high))
    # One cluster may hold several words: a letter, and then its accent.
    words: list[Explanation] = []
    while pieces and start < min(end, high) and len(words) < _MOST_WORDS:
        word = explaining.explain(text[low:high], start - low)
        words += [word] if word else []
        start = low + word.end if word else start + 1
    if not words:
        return None
    return Panel((low + words[0].start, low + words[-1].end), "".join(map(_word, words)))


def telling_span(text: str, pieces: Sequence[Piece]) -> tuple[int, int]:
    """A word worth explaining before the user has chosen one: the longest that is cut up."""
    head = text[:_SEARCHED_FOR_AN_EXAMPLE]
    cuts = {piece.start for piece in pieces[:_SEARCHED_FOR_AN_EXAMPLE]}

    def interest(span: tuple[int, int]) -> tuple[bool, int]:
        return not cuts.isdisjoint(range(span[0] + 1, span[1])), span[1] - span[0]

    return max(UNICODE.words.without_joining.spans(head), key=interest, default=(0, 0))


def _widened(text: str, start: int, end: int, low: int, high: int) -> tuple[int, int]:
    """The span with the rest of any word that it begins or ends in, within `low` and `high`."""
    end = min(end, high)
    before, after = _WORD_BEFORE.match(text, low, start), _WORD_AFTER.match(text, end, high)
    if start < end and before and _WORD_AFTER.match(text[start]):
        start = before.start()
    if start < end and after and _WORD_AFTER.match(text[end - 1]):
        end = after.end()
    return start, end


def _explain_special(text: str, piece: Piece, title: str) -> Panel:
    steps = [(title, "found whole, before the rest is cut", _literal(piece.token, "wb-word"))]
    if swallowed := text[piece.start : piece.end].replace(piece.token, "", 1):
        steps.append(("Swallowed", "it gets no token, and is not decoded", _literal(swallowed)))
    steps.append(("Id", "", f"<code>{piece.id}</code>"))
    return Panel((piece.start, piece.end), _steps(steps))


def _explain_by_pieces(
    encoder: Encoder, text: str, pieces: Sequence[Piece], span: tuple[int, int]
) -> Panel | None:
    own = [piece for piece in pieces if piece.start < span[1] and piece.end > span[0]]
    if not own:
        return None
    low, high = min(span[0], own[0].start), max(span[1], own[-1].end)
    word = text[low:high]
    notes = [
        note
        for mark, note in _SPELLINGS.items()
        if mark not in word and any(mark in piece.token for piece in own if piece.kind == "text")
    ]
    if any(piece.kind == "byte" for piece in own):
        notes.append("a character with no entry is spelled in bytes")
    if any(piece.id == encoder.specials.unknown for piece in own):
        notes.append("the unknown token stands for text that the entries cannot spell")
    matches = [Match(piece.id, piece.token) for piece in own]
    steps = [_word_step(word), *_result_steps(matches, "; ".join(notes))]
    if (decoded := encoder.decode(piece.id for piece in own)).strip() != word.strip():
        steps.append(("Decoded", "the ids do not give the word back", _literal(decoded)))
    return Panel((low, high), _steps(steps))


def _word(word: Explanation) -> str:
    escaped = _literal(word.escaped) + _rows(map(_escape, word.escapes), len(word.escapes))
    return _steps(
        [
            _word_step(word.word, word.rule),
            ("Escaped form", "_ marks the end of a word", escaped),
            (
                "Longest match",
                "from the left; struck-out candidates are not in the vocabulary",
                _rows(map(_match, word.matches), len(word.matches)),
            ),
            *_result_steps(word.matches),
        ]
    )


def _word_step(word: str, rule: str = "") -> tuple[str, str, str]:
    return "Word", rule, _literal(word, "wb-word")


def _result_steps(matches: Sequence[Match], note: str = "") -> list[tuple[str, str, str]]:
    shown, more = matches[:_MOST_ROWS], _more(len(matches))
    return [
        ("Pieces", note, " ".join(_literal(match.token, "wb-taken") for match in shown) + more),
        ("Ids", "", f"<code>{' '.join(str(match.id) for match in shown)}</code>{more}"),
    ]


def _escape(found: Escape) -> str:
    name = f"U+{ord(found.character):04X} {found.name}".strip()
    return (
        f"{_literal(found.character)} → {_literal(found.written, 'wb-escaped')} "
        f"<small>{escape(name)}. {escape(found.reason)}</small>"
    )


def _match(match: Match) -> str:
    rejected = [f"<s>{_literal(candidate, 'wb-rejected')}</s>" for candidate in match.rejected]
    if unlisted := match.rejected_count - len(rejected):
        rejected.insert(REJECTED_AT_EACH_END, f"<small>({unlisted:,}&nbsp;more)</small>")
    taken = f"{_literal(match.token, 'wb-taken')} <small>id {match.id}</small>"
    return f'<div class="wb-match"><div>{" ".join(rejected)}</div><div>{taken}</div></div>'


def _rows(rows: Iterable[str], count: int) -> str:
    shown = (row for row, _ in zip(rows, range(_MOST_ROWS), strict=False))
    return "".join(f'<div class="wb-row">{row}</div>' for row in shown) + _more(count)


def _more(count: int) -> str:
    return f" <small>and {count - _MOST_ROWS:,} more</small>" if count > _MOST_ROWS else ""


def _steps(steps: Iterable[tuple[str, str, str]]) -> str:
    items = (
        f"<li><b>{title}</b> <small>{note}</small><div>{body}</div></li>"
        for title, note, body in steps
    )
    return f'<ol class="wb-steps" data-testid="wb-explanation">{"".join(items)}</ol>'


def _literal(text: str, style: str = "") -> str:
    parts = [
        f"<i>{run.text}</i>" if run.is_mark else escape(run.text)
        for run in runs_of(text[:_MOST_CHARACTERS])
    ]
    cut = "<i>…</i>" if len(text) > _MOST_CHARACTERS else ""
    return f'<code class="{style}" dir="auto">{"".join(parts)}{cut}</code>'
