"""Small parts of the lesson's sentences and pictures. The learner's text in HTML is escaped."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path

import regex

from workbench.drawing import saving
from workbench.drawing.layout import role_of, runs_of
from workbench.explaining.wording import readable_entry, stretches
from workbench.tokenizers.bytelevel import bytes_of
from workbench.tokens import Encoder, Piece

# The styles and scripts of every picture, for the app and the handout alike.
STYLES, SCRIPTS = ("pictures.css", "player.css", "guess.css"), ("player.js", "guess.js")
# Control codes, and the overrides that would reorder the text after them.
_UNSHOWABLE = regex.compile(r"[[\p{Cc}\u202a-\u202e\u2066-\u2069]--[\n\t]]", regex.V1)
_LEFT_TO_RIGHT_MARK, _RIGHT_TO_LEFT_MARK, _JOINER = "\u200e", "\u200f", "\u200d"
_LONGEST_QUOTED = 20


@cache
def source(*names: str) -> str:
    return "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


def with_marks(text: str) -> str:
    shown = "".join(run.text for run in runs_of(text))
    # An emoji with a joiner after it is another string, but would look the same.
    return f"{shown[:-1]}ZWJ" if shown.endswith(_JOINER) else shown


def has_vowel_signs(text: str) -> bool:
    return bool(regex.search(r"\p{L}\p{M}", text))


def is_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(each) in ("R", "AL", "AN") for each in text)


def shortened(text: str, most: int = _LONGEST_QUOTED) -> str:
    clusters = regex.findall(r"\X", text)
    return with_marks("".join(clusters[:most])) + ("…" if len(clusters) > most else "")


def quoted(text: str) -> str:
    """Without the marks, a figure or a _ that follows Arabic would be drawn before it."""
    if not is_right_to_left(text):
        return f"“{shortened(text)}”"
    end = _RIGHT_TO_LEFT_MARK if text.endswith("_") else ""
    return f"“{shortened(text)}{end}”{_LEFT_TO_RIGHT_MARK}"


def compared(tokens: int, other: int) -> str:
    if tokens == other:
        return "as many as"
    return f"{abs(tokens - other):,} {'more' if tokens > other else 'fewer'} than"


def readable(content: bytes) -> str:
    """Bytes that are only part of a character are written in hexadecimal."""
    runs = stretches(content)
    return "".join(f"<{text.replace(' ', '><')}>" if is_hex else text for text, is_hex in runs)


def spelled(encoder: Encoder, id: int) -> str:
    """As the tokenizer spells it, except that byte-level letters like Ġ are decoded."""
    token = encoder.token_strings[id]
    return token if readable_entry(encoder, id, token) == token else readable(bytes_of(token))


def unknown_tokens(encoder: Encoder, text: str) -> int:
    return sum(id == encoder.specials.unknown for id in encoder.encode(text))


def legend(encoder: Encoder, pieces: Sequence[Piece]) -> str:
    """What the marks in these tokens mean."""
    tokens = [spelled(encoder, piece.id) for piece in pieces]
    found = {
        "▁ stands for a space.": any("▁" in token for token in tokens),
        "## goes on with a word.": any(token.startswith("##") for token in tokens)
        and "##" not in encoder.decode(piece.id for piece in pieces),
        "Orange tokens hold bytes, shown in hex.": any(piece.kind == "byte" for piece in pieces),
    }
    return " ".join(filter(found.get, found))


def showable(text: str) -> str:
    return _UNSHOWABLE.sub(lambda found: f"U+{ord(found[0]):04X}", text)


def prose(text: str) -> str:
    """Anyone's text as HTML, in its own direction."""
    return f"<bdi>{escape(showable(text))}</bdi>"


def note(text: str) -> str:
    return f'<div class="wb-note">{prose(text)}</div>'


def figure(picture: str, name: str) -> str:
    buttons = saving.buttons(name, of=".wb-picture")
    return f'<div class="wb-figure"><div class="wb-picture">{picture}</div>{buttons}</div>'


def question(ask: str, answer: str) -> str:
    asked = f"<b>Question</b> {prose(ask)}"
    if not answer:
        return f'<div class="wb-asked">{asked}</div>'
    return f'<details class="wb-asked"><summary>{asked}</summary>{prose(answer)}</details>'


def tile(text: str, variant: str = "text", below: object = "") -> str:
    under = f"<small>{escape(str(below))}</small>" if below != "" else ""
    shown = escape(shortened(text))
    return f'<span class="wb-tile wb-tile-{variant}"><bdi>{shown}</bdi>{under}</span>'


def tiles(parts: Iterable[str], dense: bool = False) -> str:
    return f'<div class="wb-tiles{" wb-dense" if dense else ""}">{"".join(parts)}</div>'


def some_tiles(parts: Sequence[str], most: int, wanted: Sequence[bool]) -> str:
    """At most so many, and the rest counted. The `wanted` and their neighbours stay in view."""
    places = [at for at, is_wanted in enumerate(wanted) if is_wanted] or [0]
    nearest = sorted(range(len(parts)), key=lambda at: min(abs(at - p) for p in places[:most]))
    kept, shown = set(nearest[:most]), list[str]()
    for is_kept, run in groupby(range(len(parts)), kept.__contains__):
        own = [parts[at] for at in run]
        shown += own if is_kept else [more(len(own))]
    return tiles(shown, dense=len(parts) > max(10, most // 2))


def more(count: int) -> str:
    return f'<span class="wb-more">… {count:,} more</span>'


def token_tiles(encoder: Encoder, pieces: Sequence[Piece], most: int = 26, ids: bool = True) -> str:
    """Each token over its id. Bytes, escapes and unknown tokens stay in view in a long text."""
    roles = [role_of(piece, encoder.specials.unknown) for piece in pieces]
    parts = [
        tile(spelled(encoder, piece.id), role, piece.id if ids else "")
        for piece, role in zip(pieces, roles, strict=True)
    ]
    return some_tiles(parts, most, [role != "text" for role in roles])


def sentence(text: str) -> str:
    shown = "".join(" " if run.text == "␣" else run.text for run in runs_of(text))
    return f'<bdi class="wb-sentence">{escape(shown)}</bdi>'


def bar(value: float, most: float, label: str, variant: str = "blue") -> str:
    width = f"{100 * value / (most or 1):.1f}%"
    return (
        f'<div class="wb-amount wb-amount-{variant}"><i style="width: {width}"></i>'
        f"<span>{escape(label)}</span></div>"
    )


def labelled(title: str, said: str, body: str, bars: str = "") -> str:
    """One row of a picture: what it is on the left, and the thing itself on the right."""
    return (
        f'<div class="wb-labelled"><div class="wb-way"><b>{prose(title)}</b>'
        f"{note(said) if said else ''}{bars}</div><div>{body}</div></div>"
    )
