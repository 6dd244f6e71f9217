"""A build stops when its caller's progress raises, and does not need a cache to run."""

import threading

import numba
import numpy as np
import pytest

from workbench.errors import collect_notices
from workbench.subword.kernels import compiler
from workbench.subword.stopping import checkpoint, stoppable


def test_a_cancel_returns_during_a_silent_step_and_ends_the_work_after_it():
    step_may_end, ended = threading.Event(), threading.Event()
    reports, went_on = [], []

    def work(_):
        try:
            step_may_end.wait(30)
            checkpoint()
            went_on.append(True)
        finally:
            ended.set()

    def cancel_at_the_second_report(stage, done):
        reports.append((stage, done, threading.current_thread()))
        if len(reports) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stoppable(work, cancel_at_the_second_report, "Compiling", None)
    assert reports == [("Compiling", None, threading.current_thread())] * 2
    assert not ended.is_set()
    step_may_end.set()
    assert ended.wait(30)
    assert not went_on


def test_the_error_of_the_work_reaches_its_caller():
    with pytest.raises(MemoryError):
        stoppable(lambda _: np.empty(2**60, np.uint8), lambda *_: None, "Working", None)


def doubled(number):
    return 2 * number


@pytest.mark.parametrize("fault", ["no folder", "full disk"])
def test_a_kernel_runs_uncached_and_names_the_setting(fault, monkeypatch, tmp_path):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    if fault == "no folder":
        monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", fail)
    else:
        monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", fail)
    compiler._announce_no_cache.cache_clear()
    with collect_notices() as notices:
        assert compiler.kernel(doubled)(21) == 42
    assert len(notices) == 1
    assert "NUMBA_CACHE_DIR" in notices[0]


def test_a_cache_that_was_cut_short_is_made_again(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiler.kernel(doubled)(1)
    (index,) = tmp_path.rglob("*.nbi")
    whole = index.read_bytes()
    index.write_bytes(whole[:5])
    assert compiler.kernel(doubled)(21) == 42
    assert len(index.read_bytes()) > len(whole) / 2
