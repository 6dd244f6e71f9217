"""The queue in which a classroom's trainings take turns."""

import os
import threading
from collections.abc import Callable

from workbench.errors import SettingError

MOST_FOR_A_VISITOR = 10
MOST_IN_ALL = 300


class Queue:
    """First come, first served. The first `slots` in it are at work."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._owners: dict[object, str] = {}
        self._changed = threading.Condition()

    def join(self, job: object, owner: str) -> None:
        with self._changed:
            if list(self._owners.values()).count(owner) >= MOST_FOR_A_VISITOR:
                raise SettingError(
                    f"You have {MOST_FOR_A_VISITOR} trainings in the queue.",
                    "Wait for one to end.",
                )
            if len(self._owners) >= MOST_IN_ALL:
                raise SettingError("The queue for training is full.", "Try again in a few minutes.")
            self._owners[job] = owner

    def position(self, job: object) -> int:
        """1 for the next to start, and 0 for one that is not waiting."""
        with self._changed:
            jobs = list(self._owners)
        return max(0, jobs.index(job) + 1 - self._slots) if job in jobs else 0

    def wait(self, job: object, given_up: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: given_up() or not self.position(job))

    def wake(self) -> None:
        """Let those who wait see whether they have given up."""
        with self._changed:
            self._changed.notify_all()

    def leave(self, job: object) -> None:
        with self._changed:
            self._owners.pop(job, None)
            self._changed.notify_all()


# Most of the cores are left for those who are typing.
TRAININGS = Queue(max(1, (os.cpu_count() or 1) // 4))
