"""The lesson's state."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from workbench.ui.server.browser_store import BrowserStore
from workbench.ui.session import links
from workbench.ui.session.place.common import LARGE_TYPE, TEXT, TOKENIZER, UNSAVED, whole_texts
from workbench.ui.session.place.declaration import UNSET, Choice, Page, controls


class _LinkedTexts(Choice):
    """A link's `text` fills the step's boxes in their order. Each is then its box's choice."""

    def get(self, key: str) -> Any:
        return UNSET

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return whole_texts(values)


_CONTROLS = (
    *("trip_stage", "threshold", "wanted", "languages_sentence", "languages_view"),
    *("padding_limit", "chat_learn_from", "untrained_mentions", "answer_*"),
)

PAGE = Page(
    LARGE_TYPE,
    UNSAVED,
    TOKENIZER.hidden(),
    replace(TEXT, name=None, private=""),
    Choice(links.LESSON_STEP, str, name="step"),
    _LinkedTexts(links.LINKED_TEXTS, name="text"),
    Choice("lesson_*_text", str),
    Choice("lesson_*_text_*[0-9]", str),
    Choice("lesson_guesses", dict[str, dict[int, str]], private="your guesses"),
    *controls(*(f"lesson_{name}" for name in _CONTROLS)),
    mirrors=("lesson_picked",),
    momentary=("*-page",),
)
