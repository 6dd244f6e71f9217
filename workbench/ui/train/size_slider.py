"""A slider that shows the text under any size of `subword`, from a trie that is built once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from workbench.catalog.algorithms import options_for
from workbench.catalog.training import Trainer
from workbench.errors import collect_notices
from workbench.limits import current_limits
from workbench.origin import ignore_progress
from workbench.ui.server.classroom import in_classroom, visitor_limits
from workbench.ui.server.classroom.rules import check_typed
from workbench.ui.session import state
from workbench.ui.train.button import train_now
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import ChosenCorpus
from workbench.ui.widgets.token_view import token_view

_MOST_CHARACTERS = 2_000_000
# A preview does not wait in the classroom's queue, so it must be light.
_MOST_IN_A_CLASSROOM = 200_000
_STOPS = 60
# These make sense only for a whole training.
_NOT_PREVIEWED = ("size", "algorithm", "group", "group_exponent", "shares")


@dataclass(frozen=True)
class _SizePreview:
    recipe: tuple[Any, ...]
    trainer: Trainer
    sizes: list[int]
    whole_corpus: bool


def size_slider(corpus: ChosenCorpus | None, settings: dict[str, Any]) -> None:
    wanted = st.toggle(
        "Slide through sizes",
        key="slider_on",
        persist_state="session",
        help="See your text split by `subword` vocabularies of any size, without saving them.",
    )
    if not wanted or corpus is None:
        st.session_state.pop("slider_preview", None)
        return
    options = options_for("subword", {k: v for k, v in settings.items() if k not in _NOT_PREVIEWED})
    recipe = corpus.sources, corpus.column, options
    with st.container(border=True), messages.reporting():
        preview: _SizePreview | None = st.session_state.get("slider_preview")
        if preview is None or preview.recipe != recipe:
            with st.spinner("Indexing the corpus"):
                preview = st.session_state["slider_preview"] = _prepare(corpus, options, recipe)
        _slide(preview, settings["algorithm"])


def _most_characters() -> int:
    return _MOST_IN_A_CLASSROOM if in_classroom() else _MOST_CHARACTERS


def _give_way(stage: str, done: float | None) -> None:
    """Streamlit ends a run that a click has overtaken when it next reads the session's state."""
    st.session_state.get("slider_on")


def _prepare(
    corpus: ChosenCorpus, options: dict[str, Any], recipe: tuple[Any, ...]
) -> _SizePreview:
    texts: list[str] = []
    room = _most_characters()
    for text in corpus.texts:
        texts.append(text[:room])
        if (room := room - len(text)) <= 0:
            break
    trainer = Trainer(texts, progress=_give_way, **options)
    most = min(10**6, current_limits().vocabulary_size)
    with collect_notices():
        smallest, largest, _ = trainer.size_range(most)
    trainer.progress = ignore_progress
    sizes = np.geomspace(smallest, max(largest, smallest + 1), _STOPS).round().astype(int)
    return _SizePreview(recipe, trainer, sorted(set(sizes.tolist())), whole_corpus=room > 0)


@st.fragment
@visitor_limits()
def _slide(preview: _SizePreview, algorithm: str) -> None:
    with messages.reporting():
        sizes = preview.sizes
        if st.session_state.get("slider_size") not in sizes:
            st.session_state["slider_size"] = sizes[len(sizes) // 2]
        size = st.select_slider(
            "Size", sizes, format_func="{:,}".format, key="slider_size", persist_state="session"
        )
        # The size reached is shown, so a miss needs no notice.
        with collect_notices():
            encoder = preview.trainer.train(size)
        check_typed(state.current_text())
        text = encoder.prepare(state.current_text())
        pieces = encoder.split(state.current_text())
        with st.container(key="slider_split"):
            token_view(encoder, text, key="slider_tokens", pieces=pieces, legend=False)
        part = "" if preview.whole_corpus else f"’s first {_most_characters():,} characters"
        st.caption(
            f"{len(pieces):,} tokens with {encoder.vocab_size:,} entries, the nearest size that "
            f"`subword` reaches on the corpus{part}."
        )
    if st.button(f"Train {algorithm} at {size:,}", on_click=train_now, args=(algorithm, size)):
        st.rerun()
