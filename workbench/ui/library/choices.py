"""The Library page's state."""

from workbench.ui.library.table import CHOSEN, ORDER, SEARCH
from workbench.ui.session.place.common import COMMON
from workbench.ui.session.place.declaration import Choice, Page, controls
from workbench.ui.widgets.choices import MOMENTARY, exporting

PAGE = Page(
    *COMMON,
    *controls(SEARCH, ORDER),
    Choice(CHOSEN, str, private="the row that is selected"),
    *exporting("library"),
    momentary=(*MOMENTARY, "library_import_*"),
)
