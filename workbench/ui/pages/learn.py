"""Learn: teach me how it works."""

from workbench.ui.learn.frame import teach

teach()
