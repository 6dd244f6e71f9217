"""What Inspect shows of a text, computed without Streamlit so that typing needs no rerun."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from os.path import commonprefix
from typing import Any, NamedTuple

import regex

from workbench.analysis.measuring.cache import Cache
from workbench.drawing.layout import PAGE_LENGTH
from workbench.drawing.split import Split
from workbench.subword.tokenizer import Tokenizer
from workbench.tokenizers.layers import innermost, steps_of
from workbench.tokens import Encoder, Piece
from workbench.ui.inspect.controls import EditedConversation
from workbench.ui.inspect.explanation import explain_span, telling_span
from workbench.ui.inspect.model_view import ModelView
from workbench.ui.session.shortcut import Parts
from workbench.ui.widgets import messages
from workbench.ui.widgets.report import figures_markup
from workbench.ui.widgets.token_view import drawing_of

CHANGED = "The text steps changed your text. Below is what the tokenizer was given."
UNCHANGED = "The text steps leave this text as it is."
# The key of the container that holds the explanation.
EXPLAINED_IN = "explained"


class SplitText(NamedTuple):
    # What the tokenizer was given, before its text steps.
    given: str
    split: Split
    counts: str
    # In a conversation, the spans of the messages' own text.
    contents: list[tuple[int, int]] | None = None


# So that turning a page, or choosing a word, does not split the whole text again.
_LONG_TEXTS = Cache[SplitText](500_000, lambda cut: len(cut.given) + len(cut.split), fewest=1)


def _of_template(cut: SplitText) -> set[int]:
    """The tokens that hold nothing of any message."""
    if cut.contents is None:
        return set()
    return {
        index
        for index, piece in enumerate(cut.split)
        if not any(start < piece.end and piece.start < end for start, end in cut.contents)
    }


@dataclass(frozen=True)
class Inspection:
    encoder: Encoder
    conversation: EditedConversation | None
    show_ids: bool
    chosen_span: tuple[int, int] | None
    # The text in which the span was chosen. It may have changed since.
    chosen_in: str | None = None
    model_view: ModelView | None = None

    def cut(self, typed: str) -> SplitText:
        if self.conversation is None:
            return self._cut(typed)
        given = self.conversation.rendered(typed)
        cut, spans = self._cut(given), self.conversation.contents(typed, given)
        if cut.split.text != given:
            prepare = self.encoder.prepare
            spans = [(len(prepare(given[:a])), len(prepare(given[:b]))) for a, b in spans]
        return cut._replace(contents=spans)

    def _cut(self, given: str) -> SplitText:
        encoder = self.encoder

        def make() -> SplitText:
            pieces, text = encoder.split(given), encoder.prepare(given)
            split = Split(pieces, text, encoder.specials.unknown, encoder.decode)
            return SplitText(given, split, counts_markup(encoder, given, split))

        if len(given) <= PAGE_LENGTH:
            return make()
        return _LONG_TEXTS.get((encoder.fingerprint, encoder.recognises_specials, given), make)

    def span_in(self, text: str) -> tuple[int, int] | None:
        old = text if self.chosen_in is None else self.chosen_in
        return self.chosen_span and followed(self.chosen_span, old, text)

    def parts(self, cut: SplitText, page: tuple[int, int]) -> Parts:
        encoder, split, text = self.encoder, cut.split, cut.split.text
        explained = partial(explain_span, encoder, text, split, with_added=True)
        panel = explained(span) if (span := self.span_in(text)) else None
        panel = panel or explained(telling_span(text, split, cut.contents))
        switches: dict[str, Any] = {"showIds": self.show_ids, "legend": True, "choosable": True}
        drawing = drawing_of(encoder, split, page, _of_template(cut)) | switches
        if self.model_view:
            prompt = None if self.conversation else cut.given
            drawing["question"] = self.model_view.ask(split, drawing["pieces"], prompt)
        parts: dict[str, dict[str, Any]] = {
            "tokens": {
                "drawing": drawing,
                "chosen": panel.span if panel else None,
                "explainedIn": EXPLAINED_IN,
            },
            "counts": {"html": cut.counts},
            "explanation": {"html": panel.html if panel else ""},
        }
        if cut.contents is not None:
            cost = f"The template adds {len(_of_template(cut)):,} of the {len(split):,} tokens."
            parts["counts"]["html"] += f'<p class="wb-caption">{cost}</p>'
        if steps_of(encoder):
            verdict = UNCHANGED if text == cut.given else CHANGED
            parts["steps"] = {"html": f'<p class="wb-caption">{verdict}</p>'}
        return parts

    def answer(self, typed: str) -> Parts | None:
        """None for a text of several pages, which needs a control that only a rerun can add."""
        if len(typed) > PAGE_LENGTH:
            return None
        cut = self.cut(typed)
        length = len(cut.split.text)
        return self.parts(cut, (0, length)) if length <= PAGE_LENGTH else None


def counts_markup(encoder: Encoder, text: str, pieces: Sequence[Piece]) -> str:
    decoded = encoder.decode(piece.id for piece in pieces)
    spelled_out = sum(piece.kind in ("escape", "byte") for piece in pieces)
    per_token = f"{len(text) / len(pieces):.2f}" if pieces else "–"
    verdict = "✓ Exact" if decoded == text else "✕ Differs"
    figures = [
        ("Tokens", f"{len(pieces):,}", "The length of the text for a model"),
        ("Characters", f"{len(text):,}", "Unicode code points"),
        ("Characters per token", per_token, "More means a shorter sequence for the same text"),
    ]
    unknown = encoder.specials.unknown
    if spelled_out or unknown is None:
        core = innermost(encoder)
        unit = core.scheme.fallback_kind if isinstance(core, Tokenizer) else "byte"
        figures.append(
            (
                f"{unit.capitalize()} tokens",
                f"{spelled_out:,}",
                "Tokens for characters that the vocabulary lacks",
            )
        )
    if unknown is not None:
        lost = sum(piece.id == unknown for piece in pieces)
        figures.append(("Unknown", f"{lost:,}", "Tokens for text that the vocabulary lacks"))
    figures.append(("Round trip", verdict, "Whether decoding the ids gives the text back"))
    markup = figures_markup(figures)
    if decoded != text:
        at = len(commonprefix([text, decoded]))  # noqa: RUF071 (these are not paths)
        markup += messages.notice_markup(
            f"Decoding gives a different text from character {at + 1:,}: "
            f"{text[at : at + 20]!r} comes back as {decoded[at : at + 20]!r}."
        )
    return markup


_WORD = regex.compile(r"(?s)[\p{L}\p{M}\p{N}]+|.")
_LONGEST_NAME = 30


def followed(span: tuple[int, int], old: str, new: str) -> tuple[int, int] | None:
    """Where a span of the old text is in the new one. None if its word has gone."""
    if old == new:
        return span
    from rapidfuzz.distance import Levenshtein

    place = _place(span, old)
    if not 0 <= place < len(old):
        return None
    before, after = _WORD.findall(old), _WORD.findall(new)
    starts = [0, *accumulate(map(len, before))]
    index = bisect_right(starts, place) - 1
    edits = Levenshtein.opcodes(before, after, score_hint=16)
    edit = next(edit for edit in edits if edit.src_start <= index < edit.src_end)
    if edit.tag == "delete":
        return None
    moved = edit.dest_start + index - edit.src_start
    was, now, within = before[index], after[moved], place - starts[index]
    if now.endswith(was[within:]):
        within += len(now) - len(was)
    elif was[0] != now[0] and was[-1] != now[-1]:
        return None
    place = sum(map(len, after[:moved])) + min(within, len(now) - 1)
    return place, place + 1


def word_at(span: tuple[int, int], text: str) -> str:
    """The word at the span, or its start if it is long."""
    place = _place(span, text)
    return next(
        (word[0][:_LONGEST_NAME] for word in _WORD.finditer(text) if word.end() > place), ""
    )


def found_again(span: tuple[int, int], word: str, text: str) -> tuple[int, int] | None:
    """Find a stored span's word again, since the text may have changed."""
    if 0 <= span[0] <= span[1] <= len(text) and word_at(span, text) == word:
        return span
    alike = (each for each in _WORD.finditer(text) if word in each[0])
    best = min(alike, key=lambda each: (each[0] != word, abs(each.start() - span[0])), default=None)
    return None if best is None else (best.start(), best.start() + 1)


def _place(span: tuple[int, int], text: str) -> int:
    # A token may begin with the space before its word, or be only the mark after it.
    start, end = span
    return end - len(text[start:end].lstrip() or text[start:end]) if start < end else start - 1
