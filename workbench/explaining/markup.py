"""An explanation in HTML, for Inspect and for notebooks. All of the user's text is escaped."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from itertools import islice

from workbench.drawing import saving
from workbench.drawing.layout import runs_of
from workbench.explaining import wording
from workbench.explaining.records import Attempt, Derivation, Part, Path, Token, Trace, Word
from workbench.explaining.wording import stretches
from workbench.report import for_a_notebook
from workbench.subword.encoding.explain import REJECTED_AT_EACH_END, Escape
from workbench.subword.encoding.explain import Explanation as SchemeSteps

MOST_ROWS = 40
_MOST_CHARACTERS = 240
# A title, a note in plain text, and a body in HTML.
Step = tuple[str, str, str]


def numbered(steps: Iterable[Step]) -> str:
    items = (
        f"<li><b>{title}{':' if note else ''}</b> <small>{escape(note)}</small>"
        f"<div>{body}</div></li>"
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
    return text[:_MOST_CHARACTERS] + "…" if len(text) > _MOST_CHARACTERS else text


_STRUCK = "; struck-out candidates are not in the vocabulary"


@cache
def styles() -> str:
    return files(__package__).joinpath("explanation.css").read_text(encoding="utf-8")


def notebook_markup(found: Trace) -> str:
    words, (normalizer, normalized) = found.words, found.normalizer
    distinct = list({(word.derivation.content, *word.ids): word for word in words}.values())
    opened = " open" if len(distinct) <= 8 else ""
    details = (
        f"<details{opened}><summary>{pre_token(word)}</summary>"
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
    # A notebook lacks the script that saves pictures.
    css = styles() + ".wb-markup .wb-save { display: none; }"
    return for_a_notebook("wb-markup", css, numbered(steps))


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
    return "Added special tokens", "put around the whole text for a model", " … ".join(sides)


def model_steps(found: Derivation) -> list[Step]:
    """What the model did with a word, and the resulting tokens."""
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
        steps.append(("Next best paths", "" if rivals else wording.NO_RIVAL, rows(rivals, 0)))
    pieces = " ".join(_part(found, part, "wb-taken") for part in found.parts[:MOST_ROWS])
    return [*steps, ("Tokens", "; ".join(wording.notes(found)), pieces + more(len(found.parts)))]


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
        ("Spelling to look up", "_ marks the end of a word", escaped),
        ("Longest match", f"from the left{_STRUCK}", rows(matches, len(word.matches))),
        ("Tokens", "", pieces + more(len(word.matches))),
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


_MOST_BYTES = 240
# In attributes, since a notebook runs these but loads no script of ours.
_SHOW = (
    "const tree=this.closest('.wb-merges');"
    "tree.querySelector('output').value=this.value;"
    "for(const node of tree.querySelectorAll('[data-step]')){"
    "const ahead=node.dataset.step-this.value;"
    "node.classList.toggle('wb-later',ahead>0);node.classList.toggle('wb-now',!ahead)}"
)
_MOVE = "const s=this.parentNode.querySelector('input');s.step{}();s.oninput()"


def merge_tree(found: Derivation) -> str:
    def named(part: Part) -> str:
        return literal(wording.with_affixes(found, part))

    count = len(found.merges)
    if not count:
        return grid(found) + (f"<small>{wording.NO_MERGE}</small>" if found.parts[1:] else "")
    listed = (
        f'<span data-step="{step}"><small>{step}. rank {rank:,}</small> '
        f"{named(left)} + {named(right)} → {named(result)}</span>"
        for step, (rank, left, right, result) in enumerate(found.merges, 1)
    )
    return (
        '<div class="wb-merges"><div class="wb-stepper" data-unsaved>'
        f'<button aria-label="Previous merge" onclick="{_MOVE.format("Down")}">←</button>'
        f'<input type="range" aria-label="Merges made" min="0" max="{count}" value="{count}" '
        f'oninput="{_SHOW}">'
        f'<button aria-label="Next merge" onclick="{_MOVE.format("Up")}">→</button>'
        f"<small><output>{count}</output> of {count}</small>"
        f"{saving.buttons('merge-tree', of='.wb-tree')}</div>{grid(found)}"
        "<details data-unsaved><summary><small>The merges in order</small></summary>"
        f"{rows(listed, count)}</details></div>"
    )


def grid(found: Derivation) -> str:
    """A word with a column for each byte: its characters, their bytes, then the merges."""
    cut = (
        "<small>Only the start of the word is shown.</small>"
        if len(found.content) > _MOST_BYTES
        else ""
    )
    return f'<div class="wb-tree" dir="ltr" tabindex="0">{"".join(_cells(found))}</div>{cut}'


def _cells(found: Derivation) -> Iterator[str]:
    in_bytes, final = wording.uses_bytes(found), set(found.parts)
    leaves = {(part.start, part.end): part for part in found.leaves or found.parts}

    def style(start: int, end: int) -> str:
        part = leaves.get((start, end))
        return ("wb-lost" if part.unknown else "wb-final") if part and part in final else ""

    for own, start in wording.characters(found.content[: _MOST_BYTES + 4]):
        end = start + len(own)
        if not in_bytes:
            yield _cell(f"wb-node {style(start, end)}", 1, 2, start, end, inline(own))
            continue
        yield _cell("wb-character", 1, 2, start, end, inline(own))
        for at, byte in enumerate(own, start):
            yield _cell(f"wb-node {style(at, at + 1)}", 2, 3, at, at + 1, f"<tt>{byte:02X}</tt>")
    # The row below each part. A merge goes under the lower of its two, and the other reaches it.
    first, below = 2 + in_bytes, dict[Part, int]()
    for step, (rank, left, right, result) in enumerate(found.merges, 1):
        row = max(below.get(left, first), below.get(right, first))
        below[result] = row + 1
        for part in (left, right):
            if (top := below.get(part, first)) < row:
                yield _cell("wb-branch", top, row, part.start, part.end, "", step)
        label = f"{inline(wording.with_affixes(found, result))}<small>{rank}</small>"
        kind = "wb-node wb-final" if result in final else "wb-node"
        yield _cell(kind, row, row + 1, result.start, result.end, label, step)


def _cell(style: str, top: int, bottom: int, start: int, end: int, body: str, step: int = 0) -> str:
    if end > _MOST_BYTES:
        return ""
    at = f' data-step="{step}"' if step else ""
    area = f"{top}/{start + 1}/{bottom}/{end + 1}"
    return f'<div class="{style}" style="grid-area:{area}"{at}>{body}</div>'
