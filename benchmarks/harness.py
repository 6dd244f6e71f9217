"""Timing, peak memory and the rows that every section prints."""

import json
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

SIZE = 32_768


@dataclass(frozen=True)
class Setup:
    folder: Path
    corpora: tuple[str, ...]
    repeats: int
    with_tensor2tensor: bool

    def path(self, corpus: str, split: str = "train") -> Path:
        return self.folder / f"{corpus}.{split}.{'jsonl' if corpus == 'files' else 'txt'}"


class Row(NamedTuple):
    measure: str
    ours: str
    peer: str = ""
    ratio: str = ""


def documents(path: Path) -> list[str]:
    lines = path.read_bytes().decode().split("\n")[:-1]
    return [json.loads(line)["text"] for line in lines] if path.suffix == ".jsonl" else lines


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_of(repeats: int, work: Callable[[], Any]) -> float:
    return min(timed(work)[0] for _ in range(repeats))


def against(measure: str, ours: float, peer_name: str, peer: float) -> Row:
    return Row(measure, f"{ours:.3f} s", f"{peer_name} {peer:.3f} s", f"{peer / ours:.1f}x as fast")


def in_new_process(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result of the work, and the peak megabytes of the process that did nothing else."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, arguments).result()


def _with_peak(work: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
    result = work(*arguments)
    if sys.platform != "linux":
        return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux ru_maxrss starts from the parent's size.
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return result, int(kilobytes) * 1024 / 1e6
