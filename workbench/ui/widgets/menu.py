"""Closing a narrow screen's menu once a page is chosen."""

from pathlib import Path

from workbench.ui.widgets.component import mount


def closing_menu() -> None:
    mount("menu", {}, key="wb-menu", folder=Path(__file__).parent)
