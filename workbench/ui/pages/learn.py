"""Learn: teach me how it works."""

from workbench.ui.lesson import three_ways
from workbench.ui.lesson.frame import teach

teach([three_ways.STEP])
