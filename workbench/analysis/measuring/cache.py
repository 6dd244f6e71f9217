"""A bounded store of results that threads share."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import Any, Generic, TypeVar
from weakref import WeakSet

Value = TypeVar("Value")
KEPT_SECONDS = 30 * 60
_caches: "WeakSet[Cache[Any]]" = WeakSet()


class Cache(Generic[Value]):
    """Drops the least recently used while over `capacity`, but always keeps the last `fewest`."""

    def __init__(self, capacity: int, weigh: Callable[[Value], int], *, fewest: int) -> None:
        self._capacity, self._weigh, self._fewest = capacity, weigh, fewest
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._making: dict[Hashable, Lock] = {}
        self._used: dict[Hashable, float] = {}
        self._lock = Lock()
        _caches.add(self)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Threads that want the same key wait for one of them to make it."""
        with self._lock:
            turn = self._making.setdefault(key, Lock())
        try:
            with turn:
                with self._lock:
                    if key in self._values:
                        self._values.move_to_end(key)
                        self._used[key] = time.monotonic()
                        return self._values[key]
                return self._keep(key, make())
        finally:
            with self._lock:
                self._making.pop(key, None)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self._used.clear()

    def drop_unused_since(self, moment: float) -> None:
        with self._lock:
            for key in [key for key, used in self._used.items() if used < moment]:
                del self._values[key], self._used[key]

    def _keep(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            self._values[key], self._used[key] = value, time.monotonic()
            weight = sum(map(self._weigh, self._values.values()))
            while weight > self._capacity and len(self._values) > self._fewest:
                oldest, dropped = self._values.popitem(last=False)
                del self._used[oldest]
                weight -= self._weigh(dropped)
        return value


def remembered(most: int) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Like `lru_cache`, for results that hold users' text and so must expire."""

    def decorate(function: Callable[..., Value]) -> Callable[..., Value]:
        cache = Cache[Value](most, lambda value: 1, fewest=most)
        return wraps(function)(lambda *given: cache.get(given, lambda: function(*given)))

    return decorate


def drop_stale() -> None:
    """Empty every cache of what has not been used for `KEPT_SECONDS`."""
    for cache in list(_caches):
        cache.drop_unused_since(time.monotonic() - KEPT_SECONDS)
