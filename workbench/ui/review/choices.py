"""Review's state."""

from workbench.ui.review.repair.staging import Staged
from workbench.ui.review.weights import ChosenWeights
from workbench.ui.session.place.common import COMMON
from workbench.ui.session.place.declaration import Choice, Page, controls
from workbench.ui.widgets.choices import CORPUS, MOMENTARY, PICKER_MIRRORS, evidence

_CHANGES = ("words", "shrink", "reserved", "extend", "pad", "bytes")
_STAGED = "your staged changes"
_WEIGHTS = "the model whose weights are checked"

PAGE = Page(
    *COMMON,
    *CORPUS,
    *controls("review_group", "review_threshold_*", "review_entries_*", "review_tab"),
    *evidence("review"),
    Choice("review_weights_*_model", private=_WEIGHTS),
    Choice("review_weights_*_checked", ChosenWeights, private=_WEIGHTS),
    Choice("repair_staged_*", list[Staged], private=_STAGED),
    Choice("repair_round_*", int, private=""),
    *controls(*(f"repair_{change}_*" for change in _CHANGES), private=_STAGED),
    *controls("repair_name_*", "repair_example_*", private=""),
    mirrors=PICKER_MIRRORS,
    momentary=(*MOMENTARY, "review_page_*"),
)
