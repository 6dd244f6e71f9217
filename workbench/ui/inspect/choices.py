"""Inspect's state."""

from workbench.ui.inspect.conversation import EditedTurn
from workbench.ui.session.place.common import COMMON
from workbench.ui.session.place.declaration import Choice, Page, controls
from workbench.ui.widgets.choices import PICKER_MIRRORS

PAGE = Page(
    *COMMON,
    *controls("show_ids", "recognise_specials_*", "commands_*", "pasted_ids"),
    *controls("as_chat", "generation_prompt"),
    Choice("chat_turns", list[EditedTurn]),
    Choice("chosen_span", tuple[int, int]),
    Choice("chosen_word", str),
    Choice("tokens-page", int),
    mirrors=(*PICKER_MIRRORS, "role_*", "content_*"),
    momentary=("picker_add_*", "example"),
)
