"""How soon each page is ready on the samples, once the server is warm."""

import statistics
import time
from collections.abc import Iterator

from playwright.sync_api import Page

from benchmarks.app import browser_page, server
from benchmarks.harness import Row, Setup

# Each page's path, and something that it draws late.
_PAGES = {
    "Inspect": ("", '[data-testid="wb-tokens"][data-characters]'),
    "Explore": ("explore", ".tb-card h4"),
    "Train": ("train", ".tb-card h4"),
    "Compare": ("compare", ".st-key-compare_documents canvas"),
    "Review": ("review", ".tb-card h4"),
    "Adapt": ("adapt", ".st-key-adapt_chart .mark-symbol"),
    "Batches": ("batches", ".wb-batch"),
    "Library": ("library", ".wb-library tbody tr"),
    "Learn": ("learn", ".wb-figure"),
}
_PLACEHOLDER = (
    '[data-testid="stSkeleton"], [data-testid="stSpinner"], '
    '[data-testid="stVegaLiteChart"]:not(:has(svg, canvas))'
)
_FINISHED = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def pages(setup: Setup) -> Iterator[Row]:
    with browser_page() as page, server() as address:
        page.set_default_timeout(120_000)
        page.goto(address)
        for title in _PAGES:
            _follow_link(page, title)
        clicks = [
            {title: _follow_link(page, title) for title in _PAGES} for _ in range(setup.repeats)
        ]
        for title, (path, _) in _PAGES.items():
            clicked = min(tour[title] for tour in clicks)
            loaded = min(_load(page, f"{address}/{path}", title) for _ in range(setup.repeats))
            yield Row(f"{title} ready, warm", f"{clicked:.2f} s by link, {loaded:.2f} s by address")


def opening(setup: Setup) -> Iterator[Row]:
    """From a browser with nothing cached or stored, until no placeholder is left. Target: 2.5 s."""
    with browser_page() as first, server() as address:
        browser = first.context.browser
        first.set_default_timeout(120_000)
        first.goto(address)
        for title in _PAGES:
            _follow_link(first, title)
        first.close()
        for title, (path, _) in _PAGES.items():
            times = []
            for _ in range(setup.repeats):
                with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
                    times.append(_load(context.new_page(), f"{address}/{path}", title))
            spread = f"median {statistics.median(times):.2f} s, worst {max(times):.2f} s"
            yield Row(f"{title} fully drawn, in a new browser", spread)


def _follow_link(page: Page, title: str) -> float:
    start = time.perf_counter()
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
    return _ready(page, title) - start


def _load(page: Page, url: str, title: str) -> float:
    """A new session, in which the browser starts the whole app again."""
    start = time.perf_counter()
    page.goto(url)
    return _ready(page, title) - start


def _ready(page: Page, title: str) -> float:
    # Playwright's own waits look only twice a second once the first few looks have failed.
    heading = "1. " if title == "Learn" else title
    page.wait_for_function(
        """([heading, placeholder, ...parts]) => !document.querySelector(placeholder)
          && document.querySelector("h1")?.textContent.startsWith(heading)
          && parts.every((part) => document.querySelector(part))""",
        arg=[heading, _PLACEHOLDER, _PAGES[title][1], _FINISHED],
        polling=25,
    )
    return time.perf_counter()
