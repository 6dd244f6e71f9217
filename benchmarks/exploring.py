"""Searching a vocabulary of 248,000 tokens in Chromium. The target is 150 ms at the median."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.app import browser_page, server
from benchmarks.harness import Row, Setup
from workbench import WorkbenchError, load

_MODEL = "qwen3.6"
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
    """A folder of the model's name, in $BENCHMARK_MODELS, is used in place of the hub's."""
    local = Path(os.environ.get("BENCHMARK_MODELS", "build/models"), _MODEL)
    try:
        encoder = load(local if local.exists() else _MODEL)
    except WorkbenchError as error:
        yield Row("Keystroke to rows", f"Not measured: {error.cause}")
        return
    with browser_page() as page, server(("Large", encoder)) as address:
        page.set_default_timeout(120_000)
        page.goto(f"{address}/explore?tokenizer=Large")
        page.locator(".tb-card h4").first.wait_for()
        for kind, searches in _TYPED.items():
            page.get_by_label("Regular expression").set_checked(kind != "text")
            page.wait_for_timeout(500)
            starts = [text[: end + 1] for text in searches for end in range(len(text))]
            delays = [page.evaluate(_TYPE, start) for start in starts]
            spread = f"median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms"
            yield Row(f"Keystroke to rows, {kind} in {encoder.vocab_size:,} tokens", spread)
