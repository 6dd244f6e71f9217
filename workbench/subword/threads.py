"""Running kernels on every core, with results in order whatever the number of threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

from workbench.subword.stopping import checkpoint

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# One thread reads and packs the text, and cannot feed more than about this many.
_MOST_THREADS = 16


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("WORKBENCH_THREADS", "")
    return max(int(wanted), 1) if wanted.isdecimal() else min(cores or 1, _MOST_THREADS)


def map_in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`, reading only a few items ahead. `Executor.map` would read them all."""
    checkpoint()
    remaining = iter(items)
    first = list(islice(remaining, 2))
    threads = thread_count()
    if len(first) < 2 or threads == 1:
        yield from map(work, chain(first, remaining))
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[_Result]] = deque()
        for item in chain(first, remaining):
            running.append(pool.submit(copy_context().run, work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
