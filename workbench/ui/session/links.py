"""Links that restore a page, lesson step, text and choice of tokenizers.

The names in the query are kept for ever. A link is read once, and then leaves the address bar.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

import streamlit as st

from workbench.catalog.samples import SAMPLE_VOCABULARIES
from workbench.ui.session import state

# Mail programs and proxies cut longer addresses.
LONGEST_QUERY = 4000
LESSON_STEP, LESSON_TEXTS, LINKED_TEXTS = "lesson_step", "lesson_texts", "lesson_linked_texts"
COMPARED, LINKED_COMPARED, OPENING_COMPARED = "compare_chosen", "compare_linked", "compare_opening"
LARGE_TYPE = "large_type"
_NAMES = ("text", "tokenizer", "step", "large")


@dataclass
class Link:
    query: list[tuple[str, str]] = field(default_factory=list)
    # What it cannot carry, in words.
    left_behind: list[str] = field(default_factory=list)

    def address(self, page: str) -> str:
        return f"{page}?{urlencode(self.query, quote_via=quote)}" if self.query else page


def link_to(page: str) -> Link:
    link = Link([("large", "1")] if st.session_state.get(LARGE_TYPE) else [])
    if page == "learn":
        link.query.append(("step", st.session_state.get(LESSON_STEP, "")))
        _carry_texts(link, list(st.session_state.get(LESSON_TEXTS, {}).values()))
        return link
    compared = st.session_state.get(COMPARED, []) if page == "compare" else None
    _carry_tokenizers(link, [state.current_tokenizer_name()] if compared is None else compared)
    _carry_texts(link, [state.current_text()])
    if st.session_state.get("corpus_way", "Sample") != "Sample":
        link.left_behind.append("Your corpus is not in the link, which opens on a sample.")
    return link


def follow_link(page: str, show_notice: Callable[[str], None]) -> None:
    """What is unknown or damaged gives way to the page's example, with a notice."""
    given = {name: st.query_params.get_all(name) for name in st.query_params}
    if not given:
        return
    st.query_params.clear()
    if strays := [name[:30] for name in given if name not in _NAMES]:
        show_notice(f"The link has parts that mean nothing here: {', '.join(strays[:5])}.")
    for large in given.get("large", [])[-1:]:
        st.session_state[LARGE_TYPE] = large == "1"
    for step in given.get("step", [])[-1:]:
        st.session_state[LESSON_STEP] = step
    texts = given.get("text", [])
    if not all(map(_is_whole, texts)):
        show_notice("The link's text is empty or damaged, so the example is shown.")
    elif page == "learn":
        st.session_state[LINKED_TEXTS] = texts
    elif texts:
        state.set_text(texts[-1])
    if page == "compare" and "tokenizer" in given:
        # Compare has its own set to offer first.
        st.session_state[LINKED_COMPARED] = given["tokenizer"]
    else:
        for name in on_offer(given.get("tokenizer", [])[:1], show_notice):
            state.choose_tokenizer(name)


def on_offer(linked: Sequence[str], show_notice: Callable[[str], None]) -> list[str]:
    offers = state.tokenizers()
    if missing := [f"“{name[:60]}”" for name in linked if name not in offers]:
        show_notice(
            f"The link names {', '.join(missing[:6])}, which is not on offer here. "
            "The example is shown where nothing else is."
        )
    return [name for name in dict.fromkeys(linked) if name in offers]


def _is_whole(text: str) -> bool:
    # Bytes that are not UTF-8, as when a link is cut off, arrive as U+FFFD.
    return bool(text.strip()) and "\ufffd" not in text


def _carry_texts(link: Link, texts: Sequence[str | None]) -> None:
    """None stands for a text that a link could not put back in its place."""
    whole = [text for text in texts if text and _is_whole(text)]
    if len(whole) < len(texts):
        link.left_behind.append("A link cannot carry this text, so it opens on the example.")
    elif len(quote("".join(whole), errors="replace")) > LONGEST_QUERY:
        link.left_behind.append("The text is too long for a link, which opens on the example.")
    else:
        link.query += [("text", text) for text in whole]


def _carry_tokenizers(link: Link, names: Sequence[str]) -> None:
    everywhere = {
        *SAMPLE_VOCABULARIES,
        *state.models(),
        *st.session_state.get(OPENING_COMPARED, ()),
    }
    for name in names:
        if name in everywhere or state.is_shared(name):
            link.query.append(("tokenizer", name))
            if name not in everywhere:
                link.left_behind.append(
                    f"“{name}” goes by name only, so the link shows it just to people who use "
                    "this library."
                )
        else:
            link.left_behind.append(
                f"“{name}” is private, so it is not in the link. Export it and send the file."
            )
