"""Training in a thread of its own, so that the page stays alive and can cancel it."""

import logging
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from workbench.catalog.training import train
from workbench.errors import WorkbenchError, collect_notices
from workbench.library import Library
from workbench.tokens import Encoder


class _CancelledError(Exception):
    pass


class TrainingJob:
    """Starts at once, and saves its own result, so closing the page loses nothing.

    When it is over, `saved_as` names the result, or `error` says what went wrong, or neither is
    set because it was cancelled. `encoder` holds a result even if saving it failed,
    or there is no library to save it in.
    """

    def __init__(
        self, texts: Iterable[str], settings: Mapping[str, Any], library: Library | None, name: str
    ) -> None:
        self.stage = "Starting"
        self.done = 0.0
        self.encoder: Encoder | None = None
        self.saved_as: str | None = None
        self.error: str | None = None
        self.notices: list[str] = []
        self._cancel = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(texts, settings, library, name), daemon=True
        )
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

    def _run(
        self, texts: Iterable[str], settings: Mapping[str, Any], library: Library | None, name: str
    ) -> None:
        with collect_notices() as self.notices:
            try:
                self.encoder = train(texts, progress=self._report, **settings)
                if library is not None:
                    self.saved_as = library.keep(name, self.encoder)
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
