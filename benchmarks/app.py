"""The real app in Chromium: how soon it draws, and how soon it follows a keystroke."""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Row, Setup, documents
from workbench import Encoder, Library
from workbench.running.worker import has_torch

EDITOR = '[data-testid="wb-editor"]'
_TOKENS, _ALIGNED = '[data-testid="wb-tokens"]', '[data-testid="wb-aligned"]'
_CHARACTERS, _COMPARED_CHARACTERS, _MEASURED_BYTES = 2000, 600, 12_000_000
_KEYSTROKES = 40
# Timed in the page, from the key going down to the end of the frame that shows its pieces.
_WATCH = """([selector, length, name]) => {
  const view = document.querySelector(selector);
  let pressed;
  document.addEventListener("keydown", (key) => (pressed = key.timeStamp), { once: true });
  window.answered = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (view.dataset[name] != length) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - pressed)));
    });
    observer.observe(view, { attributeFilter: [`data-${name}`] });
  });
}"""
_SLIDES = 20
_SLIDER_SPLIT = '.st-key-slider_split [data-testid="wb-tokens"]'
# The caption under the split names the size, and is drawn after it.
_WATCH_SLIDE = """() => {
  const label = () => document.body.textContent.match(/at a size of [\\d,]+/)[0];
  const before = label();
  let pressed;
  const note = (key) => (pressed = key.timeStamp);
  document.addEventListener("keydown", note, { once: true, capture: true });
  window.answered = new Promise((resolve) => {
    const poll = () => {
      if (label() === before) requestAnimationFrame(poll);
      else setTimeout(() => resolve(performance.now() - pressed));
    };
    poll();
  });
}"""


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


@contextmanager
def server(*saved: tuple[str, Encoder], **environment: str) -> Iterator[str]:
    """Launch the app with only these in its library, and give its address once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as library:
        for name, encoder in saved:
            Library(library).add(name, encoder)
        options = ["--port", str(port), "--no-browser", "--library", library]
        process = subprocess.Popen(
            [sys.executable, "-m", "workbench", *options],
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            while process.poll() is None and not _listens(port):
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait()


def app(setup: Setup) -> Iterator[Row]:
    text = " ".join(documents(setup.path(setup.corpora[0], "test")))[:_CHARACTERS]
    with browser_page() as page, tempfile.TemporaryDirectory() as empty_cache:
        launched = time.perf_counter()
        with server(NUMBA_CACHE_DIR=empty_cache) as address:
            page.goto(address)
            page.wait_for_selector('[data-testid="wb-tokens"][data-characters]')
            yield Row(
                "Launch to first split, nothing compiled", f"{time.perf_counter() - launched:.2f} s"
            )
            page.fill(EDITOR, text)
            _wait_until_drawn(page, len(text))
            delays = [_type_one(page, len(text) + count + 1) for count in range(_KEYSTROKES)]
    yield Row(f"Keystroke to pieces, {_CHARACTERS:,} characters", _spread(delays))


def shading(setup: Setup) -> Iterator[Row]:
    """Typing on Inspect with a model's view. The target is 500 ms."""
    measure = "Keystroke to shading by SmolLM2-135M, one sentence"
    if not has_torch():
        yield Row(measure, "skipped: it needs the extra `torch`")
        return
    text, more = "The words that a tokenizer has seen most often are", " kept in one piece"
    with browser_page() as page, server() as address:
        page.set_default_timeout(120_000)
        page.goto(address)
        page.fill(EDITOR, text)
        page.get_by_text("A model's view").click()
        shaded = page.locator(f'{_TOKENS}[data-shaded="{len(text)}"]')
        download = page.get_by_role("button", name="Download the model")
        shaded.or_(download).wait_for()
        if download.count():
            download.click()
        shaded.wait_for()
        page.focus(EDITOR)
        page.keyboard.press("Control+End")
        keys = list(enumerate(more, len(text) + 1))
        yield Row(measure, _spread([_type_one(page, n, _TOKENS, "shaded", k) for n, k in keys]))
        keys = list(enumerate(more, len(text + more) + 1))
        delays = [_type_one(page, length, key=key) for length, key in keys]
        yield Row("Keystroke to pieces, while that model runs", _spread(delays))


def aligning(setup: Setup) -> Iterator[Row]:
    """Typing on Compare, under its four opening tokenizers. The target is 150 ms."""
    text = " ".join(documents(setup.path(setup.corpora[0], "test")))[:_COMPARED_CHARACTERS]
    content = setup.path(setup.corpora[0]).read_bytes()[:_MEASURED_BYTES].rpartition(b"\n")[0]
    measure = f"Keystroke to four tokenizers' rows, {len(text)} characters"
    with browser_page() as page, server() as address:
        page.set_default_timeout(120_000)
        page.goto(f"{address}/compare")
        page.locator(".st-key-compare_documents canvas").first.wait_for(state="attached")

        def delays(key: str) -> Iterator[float]:
            page.fill(EDITOR, text)
            _wait_until_drawn(page, len(text), _ALIGNED)
            page.keyboard.press(key)
            for count in range(_KEYSTROKES):
                yield _type_one(page, len(text) + count + 1, _ALIGNED)

        yield Row(f"{measure}, at the end", _spread(list(delays("Control+End"))))
        yield Row(f"{measure}, at the start", _spread(list(delays("Control+Home"))))
        page.get_by_text("Upload files").click()
        upload = {"name": "corpus.txt", "mimeType": "text/plain", "buffer": content}
        page.locator("input[type=file]").first.set_input_files(upload)
        measuring = page.locator(".st-key-wb-job-compare_corpus_job").get_by_role(
            "button", name="Cancel"
        )
        measuring.wait_for()
        # Only the keys that are answered before the measuring ends count.
        busy = list(takewhile(lambda _: measuring.count(), delays("Control+End")))
        size = f"{len(content) / 1e6:.0f} MB"
        yield Row(f"{measure}, while {size} is measured", f"{_spread(busy)}, of {len(busy)} keys")


def sliding(setup: Setup) -> Iterator[Row]:
    content = setup.path(setup.corpora[0]).read_bytes()[:1_000_000].rpartition(b"\n")[0]
    with browser_page() as page, server() as address:
        page.goto(f"{address}/train")
        page.get_by_text("Upload files").click()
        upload = {"name": "corpus.txt", "mimeType": "text/plain", "buffer": content}
        page.locator("input[type=file]").first.set_input_files(upload)
        page.get_by_text("corpus.txt (").wait_for()
        page.get_by_text("Ask the size adviser").click()
        page.get_by_role("button", name="Compare sizes").click()
        page.locator(_SLIDER_SPLIT).wait_for(timeout=120_000)
        page.wait_for_timeout(2000)
        page.get_by_role("slider", name="Your text at each size").focus()
        delays = []
        for slide in range(_SLIDES):
            page.evaluate(_WATCH_SLIDE)
            page.keyboard.press("ArrowRight" if slide % 2 else "ArrowLeft")
            delays.append(page.evaluate("window.answered"))
    yield Row("A new size to its split, 1 MB corpus", _spread(delays))


def _spread(milliseconds: list[float]) -> str:
    return f"median {statistics.median(milliseconds):.0f} ms, worst {max(milliseconds):.0f} ms"


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _type_one(
    page: Page, length: int, selector: str = _TOKENS, name: str = "characters", key: str = "e"
) -> float:
    page.evaluate(_WATCH, [selector, length, name])
    page.keyboard.press(key)
    return page.evaluate("window.answered")


def _wait_until_drawn(page: Page, length: int, selector: str = _TOKENS) -> None:
    view = page.locator(selector).first.element_handle()
    page.wait_for_function("([view, n]) => view.dataset.characters == n", arg=[view, length])
