"""Training in a thread of its own, so that the page stays alive and can cancel it."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from workbench.catalog.training import train
from workbench.errors import WorkbenchError, collect_notices
from workbench.library import Library
from workbench.tokens import Encoder


class _CancelledError(Exception):
    pass


class Job(ABC):
    """Starts at once, so a subclass sets what `_work` needs before it calls `__init__`."""

    def __init__(self) -> None:
        self.stage = "Starting"
        self.done = 0.0
        self.error: str | None = None
        self.notices: list[str] = []
        self._cancel = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def cancelled(self) -> bool:
        return self._cancel.is_set()

    def cancel(self) -> None:
        """The work stops at its next report of progress."""
        self._cancel.set()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    @abstractmethod
    def _work(self) -> None:
        """Do the job, with `_report` as its progress."""

    def _run(self) -> None:
        with collect_notices() as self.notices:
            try:
                self._work()
            except _CancelledError:
                pass
            except WorkbenchError as error:
                self.error = str(error)
            except MemoryError:
                self.error = "Training ran out of memory. Train on a part of the corpus."
            except Exception as error:
                # Nobody else sees a thread's exception, and the page must not call it a cancel.
                logging.getLogger(__name__).exception("Training failed")
                self.error = f"Training failed: {error!r}. The terminal has the details."

    def _report(self, stage: str, done: float | None) -> None:
        if self.cancelled:
            raise _CancelledError
        self.stage = stage
        if done is not None:
            self.done = done


class TrainingJob(Job):
    """Starts at once, and saves its own result, so closing the page loses nothing.

    When it is over, `saved_as` names the result, or `error` says what went wrong, or neither is
    set because it was cancelled. `encoder` holds a result even if saving it failed,
    or there is no library to save it in.
    """

    def __init__(
        self, texts: Iterable[str], settings: Mapping[str, Any], library: Library | None, name: str
    ) -> None:
        self._texts, self._settings, self._library, self._name = texts, settings, library, name
        self.encoder: Encoder | None = None
        self.saved_as: str | None = None
        super().__init__()

    def _work(self) -> None:
        self.encoder = train(self._texts, progress=self._report, **self._settings)
        if self._library is not None:
            self.saved_as = self._library.keep(self._name, self.encoder)
