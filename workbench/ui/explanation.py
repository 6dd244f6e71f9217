"""The panel that explains a chosen word, step by step. All of the user's text in it is escaped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from workbench.subword.explain import Escape, Explanation, Match, explain
from workbench.subword.tokenizer import Tokenizer
from workbench.subword.words import word_spans
from workbench.tokens import Encoder, Piece
from workbench.ui.token_view.marks import runs_of

_MOST_WORDS = 4
_MOST_ROWS = 40
_MOST_CHARACTERS = 240
_SEARCHED_FOR_AN_EXAMPLE = 2000


@dataclass(frozen=True)
class Panel:
    span: tuple[int, int]
    html: str


def explain_span(
    encoder: Encoder, text: str, pieces: Sequence[Piece], span: tuple[int, int]
) -> Panel | None:
    """Explain the words in a span. One cluster may hold several: a letter, and then its accent."""
    start, end = span
    if start == end:
        start, end = max(start - 1, 0), max(end, 1)
    if not isinstance(encoder, Tokenizer):
        return _explain_by_pieces(text, pieces, start, end)
    words: list[Explanation] = []
    while start < min(end, len(text)) and len(words) < _MOST_WORDS:
        word = explain(encoder, text, start)
        words += [word] if word else []
        start = word.end if word else start + 1
    if not words:
        return None
    return Panel((words[0].start, words[-1].end), "".join(map(_word, words)))


def telling_span(text: str, pieces: Sequence[Piece]) -> tuple[int, int]:
    """A word worth explaining before the user has chosen one: the longest that is cut up."""
    head = text[:_SEARCHED_FOR_AN_EXAMPLE]
    cuts = {piece.start for piece in pieces[:_SEARCHED_FOR_AN_EXAMPLE]}

    def interest(span: tuple[int, int]) -> tuple[bool, int]:
        return not cuts.isdisjoint(range(span[0] + 1, span[1])), span[1] - span[0]

    return max(word_spans(head), key=interest, default=(0, 0))


def _explain_by_pieces(text: str, pieces: Sequence[Piece], start: int, end: int) -> Panel | None:
    words = [(low, high) for low, high in word_spans(text) if low < end and high > start]
    if not words:
        return None
    low, high = words[0][0], words[-1][1]
    own = [piece for piece in pieces if piece.start < high and piece.end > low]
    if not own:
        return None
    low, high = min(low, own[0].start), max(high, own[-1].end)
    matches = [Match(piece.id, piece.token) for piece in own]
    return Panel((low, high), _steps([_word_step(text[low:high]), *_result_steps(matches)]))


def _word(word: Explanation) -> str:
    escaped = _literal(word.escaped) + _rows(map(_escape, word.escapes), len(word.escapes))
    return _steps(
        [
            _word_step(word.word),
            ("Escaped form", "_ marks the end of a word", escaped),
            (
                "Longest match",
                "from the left; struck-out candidates are not in the vocabulary",
                _rows(map(_match, word.matches), len(word.matches)),
            ),
            *_result_steps(word.matches),
        ]
    )


def _word_step(word: str) -> tuple[str, str, str]:
    return "Word", "", _literal(word, "wb-word")


def _result_steps(matches: Sequence[Match]) -> list[tuple[str, str, str]]:
    shown, more = matches[:_MOST_ROWS], _more(len(matches))
    return [
        ("Pieces", "", " ".join(_literal(match.token, "wb-taken") for match in shown) + more),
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
        rejected.append(f"<small>and {unlisted:,} shorter</small>")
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
