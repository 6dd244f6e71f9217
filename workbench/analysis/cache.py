"""A bounded store of results that threads share."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Drops the least recently used while over `capacity`, but always keeps the last `fewest`."""

    def __init__(self, capacity: int, weigh: Callable[[Value], int], *, fewest: int) -> None:
        self._capacity, self._weigh, self._fewest = capacity, weigh, fewest
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._making: dict[Hashable, Lock] = {}
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Threads that want the same key wait for one of them to make it."""
        with self._lock:
            turn = self._making.setdefault(key, Lock())
        try:
            with turn:
                with self._lock:
                    if key in self._values:
                        self._values.move_to_end(key)
                        return self._values[key]
                return self._keep(key, make())
        finally:
            with self._lock:
                self._making.pop(key, None)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()

    def _keep(self, key: Hashable, value: Value) -> Value:
        with self._lock:
            self._values[key] = value
            weight = sum(map(self._weigh, self._values.values()))
            while weight > self._capacity and len(self._values) > self._fewest:
                weight -= self._weigh(self._values.popitem(last=False)[1])
        return value
