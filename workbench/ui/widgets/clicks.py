"""What a click does on every page without a rerun: closing the menu, and copying a command."""

from pathlib import Path

from workbench.ui.widgets.component import mount


def page_clicks() -> None:
    mount("clicks", {}, key="wb-clicks", folder=Path(__file__).parent)
