"""The tabs that a classroom has room for, and what each may have waiting in uploads."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from workbench.errors import SettingError
from workbench.hosting import UPLOAD_MEGABYTES
from workbench.limits import shown_bytes

MOST_TABS = 300
# The form around a file adds a little, and the browser's own check counts megabytes of 2**20.
MOST_FOR_A_FILE = (UPLOAD_MEGABYTES + 1) * 2**20
MOST_WAITING = 3 * UPLOAD_MEGABYTES * 10**6
# The files of one drop follow each other with less of a pause than this.
QUIET_SECONDS = 1


@dataclass
class _Seat:
    # The size of each file that has been let in and that no page has taken yet, by its id.
    waiting: dict[str, int] = field(default_factory=dict)
    # Those of them that came before the latest drop. The visitor left their page, most likely.
    earlier: set[str] = field(default_factory=set)
    heard: float = 0.0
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
                    f"This classroom is full, with {MOST_TABS} tabs open.",
                    "Close any others that you have, and reload this one.",
                )
            self._seats[session] = _Seat()

    def __contains__(self, session: str) -> bool:
        return session in self._seats

    def admit(self, session: str, file: str, size: int, discard: Callable[[str], None]) -> bool:
        """When room is short, files that no page took are given to `discard`."""
        with self._lock:
            if (seat := self._seats.get(session)) is None:
                return False
            if time.monotonic() - seat.heard > QUIET_SECONDS:
                seat.earlier = set(seat.waiting)
            seat.heard = time.monotonic()
            seat.waiting[file] = size
            if sum(seat.waiting.values()) > MOST_WAITING:
                for abandoned in seat.earlier & seat.waiting.keys() - {file}:
                    del seat.waiting[abandoned]
                    discard(abandoned)
            if size > MOST_FOR_A_FILE or sum(seat.waiting.values()) > MOST_WAITING:
                del seat.waiting[file]
                seat.refused += 1
            return file in seat.waiting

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
