"""Adapt's state."""

from workbench.ui.session.place.common import COMMON
from workbench.ui.session.place.declaration import Choice, Page, controls
from workbench.ui.widgets.choices import CORPUS, MOMENTARY, PICKER_MIRRORS, exporting

PAGE = Page(
    *COMMON,
    *CORPUS,
    *controls("adapt_direction", "adapt_most", "adapt_other", "adapt_width", "adapt_name"),
    *controls("adapt_list_more"),
    Choice("adapt_size", int),
    # It may be one of the user's own documents.
    Choice("adapt_example", private="the example that you picked"),
    Choice("adapt_model_folder", private="the model's new folder"),
    Choice("adapt_model_" + "[0-9a-f]" * 8 + "*", private="the model's name or folder"),
    *exporting("adapt"),
    mirrors=(*PICKER_MIRRORS, "adapt_slider", "adapt_exact"),
    momentary=MOMENTARY,
)
