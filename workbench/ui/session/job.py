"""Long work in a thread of its own, so that the page stays alive and can cancel it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from time import monotonic, sleep
from typing import Any, Generic, TypeVar

from workbench.errors import SettingError, WorkbenchError, collect_notices
from workbench.limits import current_limits, limited
from workbench.origin import Progress
from workbench.text.training.learned import current_store, storing_in
from workbench.tokenizers.out_of_memory import OutOfMemoryError, memory_explained
from workbench.ui.server.classroom import check_trained_size, in_classroom, visitor_token
from workbench.ui.server.quotas import TRAININGS
from workbench.ui.session.edited_text import EditedText

Result = TypeVar("Result")
CLASSROOM_MINUTES = 5
# The user counts as typing for this many seconds after a key.
_TYPING = 0.4
# While they type, a job pauses for up to the first time, then runs for the second.
_LONGEST_WAIT, _TURN = 1.0, 0.15


class _CancelledError(Exception):
    pass


@dataclass(frozen=True)
class Outcome:
    """How the list of jobs shows a result."""

    summary: str = ""
    doubtful: bool = False
    # A name and its content, to download.
    file: tuple[str, bytes] | None = None
    # A tokenizer to use: its name in the library, and its fingerprint.
    saved: tuple[str, str] | None = None


@dataclass(eq=False)
class Job(Generic[Result]):
    """Runs `work(progress)`. It ends with a `result`, an `error`, or neither if it is cancelled."""

    work: Callable[[Progress], Result] | None
    # What messages call the work.
    activity: str = "Training"
    # Everything that the result depends on. A page hides the result when these change.
    inputs: Any = None
    # A job with a verb, as in "Waiting to train", joins a classroom's queue.
    verb: str | None = None
    _: KW_ONLY
    # The visitor whose job it is, if it is made outside their session.
    visitor: str | None = None
    # The largest vocabulary size that it trains. A classroom limits this.
    size: int = 0
    describe: Callable[[Result], Outcome] = lambda result: Outcome()
    # For the list of jobs: its title, its page, and the state that makes the page show it.
    title: str = ""
    page: str = ""
    view: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.stage, self.done = "Starting", 0.0
        self.result: Result | None = None
        self.error: str | None = None
        self.notices: list[str] = []
        self.outcome = Outcome()
        self.finished = self.cancelled = self.seen = False
        self.ended_at = self._deadline = float("inf")
        self._limits, self._store = current_limits(), current_store()
        if self.verb and not self.visitor and in_classroom():
            self.visitor = visitor_token()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> "Job[Result]":
        try:
            if self.visitor:
                check_trained_size(self.size)
                TRAININGS.join(self, self.visitor)
            self._thread.start()
        except WorkbenchError as refusal:
            self._end(refusal.message)
        except RuntimeError:
            self._end(str(OutOfMemoryError()))
        return self

    @property
    def position(self) -> int:
        """Its place in the queue, or 0 if it is not waiting."""
        return TRAININGS.position(self)

    @property
    def status(self) -> str:
        if self.cancelled:
            return "Stopping"
        if position := self.position:
            return f"Waiting to {self.verb}: number {position} in the queue"
        return self.stage

    @property
    def running(self) -> bool:
        """A job that waits for its turn counts as running."""
        return self._thread.is_alive()

    def cancel(self) -> None:
        """The work stops at its next report of progress."""
        self.cancelled = True
        TRAININGS.wake()

    def wait(self, seconds: float | None = None) -> None:
        if self.running:
            self._thread.join(seconds)

    def _run(self) -> None:
        error: str | None = None
        with limited(self._limits), storing_in(self._store), collect_notices() as self.notices:
            try:
                if self.visitor:
                    TRAININGS.wait(self, lambda: self.cancelled)
                    self._deadline = monotonic() + CLASSROOM_MINUTES * 60
                    self._report(self.stage, None)
                assert self.work
                with memory_explained():
                    result = self.work(self._report)
                self.outcome, self.result, self.finished = self.describe(result), result, True
            except _CancelledError:
                pass
            except WorkbenchError as refusal:
                error = refusal.message
            except BaseException as fault:
                # Nobody else sees a thread's exception, and the page must not call it a cancel.
                logging.getLogger(__name__).exception("%s failed", self.activity)
                error = f"{self.activity} failed: {fault!r}. The terminal has the details."
            finally:
                self._end(error)

    def _end(self, error: str | None) -> None:
        # The work may hold a whole corpus.
        self.error, self.ended_at, self.work = error, monotonic(), None
        TRAININGS.leave(self)

    def _report(self, stage: str, done: float | None) -> None:
        if self.cancelled:
            raise _CancelledError
        if monotonic() > self._deadline:
            raise SettingError(
                f"{self.activity} was stopped after {CLASSROOM_MINUTES} minutes, because "
                "others share this server.",
                "Use less text, or a smaller size.",
            )
        self.stage = stage
        if done is not None:
            self.done = done


def giving_way(progress: Progress, edited: EditedText) -> Progress:
    """Pause the work while the user types, since both need the GIL."""
    due = monotonic()

    def report(stage: str, done: float | None) -> None:
        nonlocal due
        progress(stage, done)
        if (start := monotonic()) < due:
            return
        while monotonic() < min(edited.edited_at + _TYPING, start + _LONGEST_WAIT):
            sleep(0.05)
            due = monotonic() + _TURN

    return report
