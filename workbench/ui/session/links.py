"""Where the pages find what a link has brought. `place/` reads and writes the links."""

from collections.abc import Callable, Sequence

import streamlit as st

from workbench.ui.session import state

LESSON_STEP, LINKED_TEXTS = "lesson_step", "lesson_linked_texts"
COMPARED, LINKED_COMPARED, OPENING_COMPARED = "compare_chosen", "compare_linked", "compare_opening"
LARGE_TYPE, FOREIGN = "large_type", "link_is_foreign"


def is_foreign() -> bool:
    """Whether the view is still as somebody else's link set it. No work may start by itself."""
    return bool(st.session_state.get(FOREIGN))


def on_offer(linked: Sequence[str], show_notice: Callable[[str], None]) -> list[str]:
    offers = state.tokenizers()
    if missing := [f"“{name[:60]}”" for name in linked if name not in offers]:
        show_notice(
            f"The link names {', '.join(missing[:6])}, which is not on offer here. "
            "The example is shown where nothing else is."
        )
    return [name for name in dict.fromkeys(linked) if name in offers]
