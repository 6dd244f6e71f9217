"""The pieces of HTML that explanations are built from. All of the user's text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

from workbench.drawing.marks import runs_of
from workbench.explaining.wording import stretches
from workbench.subword.encoding.explain import REJECTED_AT_EACH_END

MOST_ROWS = 40
_MOST_CHARACTERS = 240
# A title, a note in plain text, and a body in HTML.
Step = tuple[str, str, str]


def numbered(steps: Iterable[Step]) -> str:
    items = (
        f"<li><b>{title}</b> <small>{escape(note)}</small><div>{body}</div></li>"
        for title, note, body in steps
    )
    return f'<ol class="wb-steps" data-testid="wb-explanation">{"".join(items)}</ol>'


def literal(text: str | bytes, style: str = "") -> str:
    return f'<code class="{style}" dir="auto">{inline(text)}</code>'


def inline(text: str | bytes) -> str:
    parts = [(text, False)] if isinstance(text, str) else stretches(text)
    return "".join(f"<tt>{_cut(own)}</tt>" if is_hex else _marked(own) for own, is_hex in parts)


def rows(each: Iterable[str], count: int) -> str:
    shown = islice(each, MOST_ROWS)
    return "".join(f'<div class="wb-row">{row}</div>' for row in shown) + more(count)


def more(count: int) -> str:
    return f" <small>and {count - MOST_ROWS:,} more</small>" if count > MOST_ROWS else ""


def id_list(ids: Sequence[int]) -> str:
    return f"<code>{' '.join(map(str, ids[:MOST_ROWS]))}</code>{more(len(ids))}"


def match_row(candidates: Sequence[str], count: int, outcome: str) -> str:
    rejected = [f"<s>{literal(candidate, 'wb-rejected')}</s>" for candidate in candidates]
    if unlisted := count - len(rejected):
        rejected.insert(REJECTED_AT_EACH_END, f"<small>({unlisted:,}&nbsp;more)</small>")
    return f'<div class="wb-match"><div>{" ".join(rejected)}</div><div>{outcome}</div></div>'


def _marked(text: str) -> str:
    runs = runs_of(_cut(text))
    return "".join(f"<i>{run.text}</i>" if run.is_mark else escape(run.text) for run in runs)


def _cut(text: str) -> str:
    return text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
