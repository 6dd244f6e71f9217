"""Searching a vocabulary of 248,000 tokens in Chromium. The target is 150 ms at the median."""

import statistics
from collections.abc import Iterator
from urllib.parse import urlencode

from benchmarks.app import browser_page, server
from benchmarks.harness import Row, Setup

_MODEL = "Qwen 3.6"
_TYPED = {
    "text": (" kingdom", "भारत", "function", "中国人"),
    "a regular expression": ("^ .ing$", "ab+c?d|xy"),
}
# Timed in the page, from the input to the end of the frame that shows its rows.
_TYPE = """(text) => new Promise((resolve) => {
  const box = document.querySelector(".wb-browser [type=search]");
  const table = document.querySelector(".tb-rows table");
  const start = performance.now();
  const observer = new MutationObserver(() => {
    if (table.dataset.search !== text) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  });
  observer.observe(table, { attributeFilter: ["data-search"] });
  box.value = text;
  box.dispatchEvent(new Event("input"));
})"""


def exploring(setup: Setup) -> Iterator[Row]:
    with browser_page() as page, server() as address:
        page.set_default_timeout(120_000)
        page.goto(f"{address}/explore?{urlencode({'tokenizer': _MODEL})}")
        page.locator(".tb-card h4").first.wait_for()
        size = page.get_by_text("tokens, page 1 of").inner_text().split()[0]
        for kind, searches in _TYPED.items():
            page.get_by_label("Regular expression").set_checked(kind != "text")
            page.wait_for_timeout(500)
            starts = [text[: end + 1] for text in searches for end in range(len(text))]
            delays = [page.evaluate(_TYPE, start) for start in starts]
            spread = f"median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms"
            yield Row(f"Keystroke to rows, {kind} in {size} tokens", spread)
