"""The tabs that a classroom has room for, and what each may have waiting in uploads."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from workbench.errors import SettingError
from workbench.hosting import UPLOAD_MEGABYTES
from workbench.limits import shown_bytes

MOST_TABS = 300
# The form around a file adds a little, and the browser's own check counts megabytes of 2**20.
MOST_FOR_A_FILE = (UPLOAD_MEGABYTES + 1) * 2**20
MOST_WAITING = 3 * UPLOAD_MEGABYTES * 10**6


@dataclass
class _Seat:
    # The size of each file that has been let in and that no page has taken yet, by its id.
    waiting: dict[str, int] = field(default_factory=dict)
    refused: int = 0


class Seats:
    def __init__(self) -> None:
        self._seats: dict[str, _Seat] = {}
        self._lock = threading.Lock()

    def take(self, session: str, is_there: Callable[[str], bool]) -> None:
        with self._lock:
            if session in self._seats:
                return
            if len(self._seats) >= MOST_TABS:
                self._seats = {tab: seat for tab, seat in self._seats.items() if is_there(tab)}
            if len(self._seats) >= MOST_TABS:
                raise SettingError(
                    f"This classroom is full, with {MOST_TABS} tabs open. Close any others that "
                    "you have, and reload this one."
                )
            self._seats[session] = _Seat()

    def __contains__(self, session: str) -> bool:
        return session in self._seats

    def admit(self, session: str, file: str, size: int) -> bool:
        with self._lock:
            if (seat := self._seats.get(session)) is None:
                return False
            others = sum(seat.waiting.values()) - seat.waiting.get(file, 0)
            if size > MOST_FOR_A_FILE or others + size > MOST_WAITING:
                seat.refused += 1
                return False
            seat.waiting[file] = size
            return True

    def release(self, session: str, file: str) -> None:
        with self._lock:
            self._seats.get(session, _Seat()).waiting.pop(file, None)

    def refusal(self, session: str) -> str | None:
        """What to say, once, of the files that were turned away."""
        with self._lock:
            seat = self._seats.get(session, _Seat())
            count, seat.refused = seat.refused, 0
        if not count:
            return None
        return (
            f"{count:,} of your files did not arrive: this classroom takes {UPLOAD_MEGABYTES} MB "
            f"a file and {shown_bytes(MOST_WAITING)} at once. Upload fewer, or compress them."
        )


SEATS = Seats()
