"""Learn: teach me how it works."""

from workbench.ui.learn import (
    blind_spots,
    chat,
    escapes,
    growth,
    guess,
    languages,
    merges,
    never_trained,
    padding,
    round_trip,
    three_ways,
)
from workbench.ui.learn.frame import teach

MODULES = (
    three_ways,
    round_trip,
    escapes,
    growth,
    merges,
    guess,
    languages,
    blind_spots,
    padding,
    chat,
    never_trained,
)

teach([module.STEP for module in MODULES])
