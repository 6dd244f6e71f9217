"""Finding one's way about the Library page in a browser."""

from playwright.sync_api import expect


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_text(name, exact=True))


def panel(page):
    return page.locator(".st-key-library_panel")


def chosen(page, name):
    """Choose its row, and return the panel of its actions."""
    row(page, name).click()
    expect(panel(page).locator("strong")).to_have_text(name)
    return panel(page)
