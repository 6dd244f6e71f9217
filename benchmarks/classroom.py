"""A room of browsers on one server: twenty type while two train."""

import asyncio
import random
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import psutil
from playwright.async_api import Browser, Page, async_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from benchmarks.app import EDITOR, server
from benchmarks.harness import Row, Setup

TYPISTS, TRAINERS = 20, 2
_SECONDS = 25
# About 40 words a minute, in bursts of a word or two with a look at the result between them.
_KEY_SECONDS, _BURST_KEYS, _PAUSE_SECONDS = (0.2, 0.4), (4, 10), (2, 5)
_VIEW = '[data-testid="wb-tokens"]'
_FAULTS = '[data-testid="wb-error"], [data-testid="stException"]'
# Timed in the page, from each key going down to the end of the first frame whose pieces hold it.
# Typists do not wait for answers, so one frame may answer several keys.
_WATCH = """([view, editor, faults]) => {
  const seen = (window.seen = { waiting: [], delays: [], faults: [], marks: [] });
  document.addEventListener("keydown", (key) => {
    seen.waiting.push([document.querySelector(editor).value.length + 1, key.timeStamp]);
  }, true);
  new MutationObserver(() => {
    const pieces = document.querySelector(view), fault = document.querySelector(faults);
    if (fault) seen.faults.push(fault.textContent);
    seen.marks.push(...(pieces?.textContent.match(/zq[a-z]zq/g) ?? []));
    while (seen.waiting.length && seen.waiting[0][0] <= pieces?.dataset.characters) {
      const pressed = seen.waiting.shift()[1];
      requestAnimationFrame(() => setTimeout(() => seen.delays.push(performance.now() - pressed)));
    }
  }).observe(document.body, {
    subtree: true, childList: true, attributeFilter: ["data-characters"],
  });
}"""


@dataclass
class _Tally:
    delays: list[float] = field(default_factory=list)
    errors: set[str] = field(default_factory=set)
    strangers: int = 0
    trainings: int = 0
    stolen_percent: float = 0
    server_delays: list[float] = field(default_factory=list)


def classroom(setup: Setup, typists: int = TYPISTS, seconds: float = _SECONDS) -> Iterator[Row]:
    with server(WORKBENCH_CLASSROOM="1") as address:
        tally = asyncio.run(_lesson(address, typists, seconds))
    yield Row(
        f"Classroom: keystroke to pieces, {typists} typing while {TRAINERS} train",
        _spread(tally.delays),
    )
    yield Row("Classroom: the server's answer to one more visitor", _spread(tally.server_delays))
    yield Row(
        "Classroom: faults",
        f"{len(tally.errors)} errors, {tally.strangers} saw another's text, "
        f"{tally.trainings} trainings finished",
    )
    # The browsers need most of two cores, so this decides a run on a virtual machine.
    yield Row("Classroom: processor time that the host withheld", f"{tally.stolen_percent:.0f}%")
    for error in sorted(tally.errors):
        yield Row("Classroom: error", error[:200])


def _spread(milliseconds: list[float]) -> str:
    median, slow = (sorted(milliseconds)[int(len(milliseconds) * share)] for share in (0.5, 0.95))
    return f"median {median:.0f} ms, 95th percentile {slow:.0f} ms, of {len(milliseconds):,}"


async def _ask_server(address: str, end: float, tally: _Tally) -> None:
    """Rerun all of Inspect with no browser, to tell the server's share of the wait from theirs."""
    request = BackMsg()
    request.rerun_script.SetInParent()
    stream = f"{address.replace('http', 'ws')}/_stcore/stream"
    async with connect(stream, origin=address, max_size=None, proxy=None) as socket:
        while (asked := time.monotonic()) < end:
            await socket.send(request.SerializeToString())
            while (
                ForwardMsg.FromString(await socket.recv()).WhichOneof("type") != "script_finished"
            ):
                pass
            tally.server_delays.append((time.monotonic() - asked) * 1000)
            await asyncio.sleep(_KEY_SECONDS[1])


async def _lesson(address: str, typists: int, seconds: float) -> _Tally:
    tally = _Tally()
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        trainers = [await _visitor(browser, f"{address}/train", tally) for _ in range(TRAINERS)]
        for page in trainers:
            await _choose_corpus(page)
        # The first training compiles the kernels, which happens once for an installation.
        await _train(trainers[0], _Tally())
        pages = [await _typist(browser, address, number, tally) for number in range(typists)]
        end = time.monotonic() + seconds
        psutil.cpu_times_percent()
        await asyncio.gather(
            *(_type(page, number, end) for number, page in enumerate(pages)),
            *(_keep_training(page, end, tally) for page in trainers),
            _ask_server(address, end, tally),
        )
        tally.stolen_percent = getattr(psutil.cpu_times_percent(), "steal", 0)
        for number, page in enumerate(pages):
            await _collect(page, number, tally)
        for page in trainers:
            tally.strangers += "zq" in await page.inner_text("body")
    return tally


async def _visitor(browser: Browser, address: str, tally: _Tally) -> Page:
    page = await browser.new_page(viewport={"width": 800, "height": 700}, reduced_motion="reduce")
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: tally.errors.add(str(error)))
    await page.goto(address)
    await page.wait_for_selector('[data-testid="wb-classroom"]')
    return page


async def _choose_corpus(page: Page) -> None:
    # Before anything has scrolled the page, since scrolling back would close the list.
    await page.get_by_label("Search the tokens").wait_for()
    await page.get_by_role("combobox", name="Sample corpus").click()
    await page.get_by_role("option", name="Python documentation").click()
    await page.get_by_text("The help topics").wait_for()


def _mark(number: int) -> str:
    return f"zq{chr(ord('a') + number)}zq"


async def _typist(browser: Browser, address: str, number: int, tally: _Tally) -> Page:
    page = await _visitor(browser, address, tally)
    await page.fill(EDITOR, f"{_mark(number)} ")
    await page.wait_for_selector(f'{_VIEW}[data-characters="{len(_mark(number)) + 1}"]')
    await page.evaluate(_WATCH, [_VIEW, EDITOR, _FAULTS])
    return page


async def _type(page: Page, number: int, end: float) -> None:
    pace = random.Random(number)
    keys = iter("the quick brown fox jumps over the lazy dog " * 100)
    await asyncio.sleep(pace.uniform(0, _PAUSE_SECONDS[1]))
    while time.monotonic() < end:
        for _ in range(pace.randint(*_BURST_KEYS)):
            pause = asyncio.sleep(pace.uniform(*_KEY_SECONDS))
            await asyncio.gather(page.keyboard.type(next(keys)), pause)
        await asyncio.sleep(min(pace.uniform(*_PAUSE_SECONDS), end - time.monotonic()))


async def _keep_training(page: Page, end: float, tally: _Tally) -> None:
    while time.monotonic() < end:
        await _train(page, tally)


async def _train(page: Page, tally: _Tally) -> None:
    name = f"lesson {time.monotonic_ns()}"
    await page.get_by_label("Name in the library").fill(name)
    await page.get_by_role("button", name="Train", exact=True).click()
    saved, faults = page.get_by_test_id("wb-success").filter(has_text=name), page.locator(_FAULTS)
    await saved.or_(faults).first.wait_for()
    tally.errors.update(await faults.all_inner_texts())
    tally.trainings += await saved.count()


async def _collect(page: Page, number: int, tally: _Tally) -> None:
    await page.wait_for_function("!seen.waiting.length")
    await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    seen = await page.evaluate("seen")
    tally.delays += seen["delays"]
    tally.errors.update(seen["faults"])
    tally.strangers += bool(set(seen["marks"]) - {_mark(number)})
    if _mark(number) not in seen["marks"]:
        tally.errors.add("A typist's own text was not shown.")
