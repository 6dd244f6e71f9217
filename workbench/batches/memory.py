"""Refusing arrays that would not fit, before any is made."""

from contextlib import suppress
from pathlib import Path

from workbench.errors import SettingError

_SURELY_FITS = 1 << 26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_fits(cells: int, arrays: int) -> None:
    """For that many arrays, each of that many four-byte cells."""
    needed = 4 * cells * arrays
    if needed > _SURELY_FITS and needed > (free := _free_bytes()):
        raise SettingError(
            f"The arrays need {needed // 10**6:,} MB, and {free // 10**6:,} MB of memory is free.",
            "Lower the maximum length, or pad by batch, or write Parquet or JSONL in small "
            "batches.",
        )


def _free_bytes() -> int:
    import psutil

    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        allowed = int(_CONTAINER_LIMIT.read_bytes())
        free = min(free, allowed - psutil.Process().memory_info().rss)
    return free
