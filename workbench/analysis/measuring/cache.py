"""Bounded caches that threads share. They hold users' text, so their items expire."""

from collections.abc import Callable, Hashable
from threading import Condition
from time import monotonic
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from cachetools import TTLCache, cached

Value = TypeVar("Value")
KEPT_SECONDS = 30 * 60
_caches: "WeakSet[Cache[Any]]" = WeakSet()


class Cache(Generic[Value]):
    """Drops the least recently used while over `capacity`, but always keeps the last `fewest`."""

    def __init__(self, capacity: int, size_of: Callable[[Value], int], *, fewest: int) -> None:
        self._values = TTLCache[Hashable, Value](
            capacity, KEPT_SECONDS, getsizeof=lambda value: min(size_of(value), capacity // fewest)
        )
        self._lock = Condition()
        once = cached(self._values, key=lambda key, make: key, condition=self._lock)
        self._get: Callable[[Hashable, Callable[[], Value]], Value] = once(lambda key, make: make())
        _caches.add(self)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """If several threads ask for one key, one of them computes it and the others wait."""
        value = self._get(key, make)
        with self._lock:
            # Store it again, so that it expires counting from its last use.
            self._values[key] = value
        return value

    def peek(self, key: Hashable) -> Value | None:
        with self._lock:
            return self._values.get(key)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()


def drop_stale() -> None:
    """Free the expired items of every cache. An idle cache would never do that itself."""
    for cache in list(_caches):
        with cache._lock:
            cache._values.expire(monotonic())
