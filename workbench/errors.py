"""What the workbench raises for bad input, and how it gives notices."""

import numbers
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class WorkbenchError(Exception):
    """Input was refused. The message names the cause and the remedy, on one line."""


class SettingError(WorkbenchError, ValueError):
    """An argument or option has a value that cannot work."""


class CorpusError(WorkbenchError, ValueError):
    """Text, or a file of text, cannot be read or used."""


class VocabularyError(WorkbenchError, ValueError):
    """A vocabulary cannot be read, or cannot do what was asked of it."""


class MissingOptionError(VocabularyError):
    """A bare file does not say something that the user must. The app asks for `option`."""

    def __init__(self, message: str, *, option: str, suggestion: object = None) -> None:
        super().__init__(message)
        self.option, self.suggestion = option, suggestion


class HubError(WorkbenchError):
    """A named tokenizer cannot be fetched."""


class StorageError(WorkbenchError):
    """A file cannot be opened, written or removed."""


class WorkbenchWarning(UserWarning):
    """The work was done, but there is something that the user should know."""


_collector: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notify(message: str) -> None:
    """Give a notice: to the innermost `collect_notices`, or else as a warning."""
    collected = _collector.get()
    if collected is None:
        warnings.warn(message, WorkbenchWarning, stacklevel=3)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Gather this thread's notices. `warnings.catch_warnings` would mix those of all visitors."""
    collected: list[str] = []
    token = _collector.set(collected)
    try:
        yield collected
    finally:
        _collector.reset(token)


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    return str(error).strip().split("\n")[0][:200].rstrip(".") or type(error).__name__


def whole_number(value: object, name: str, *, minimum: int) -> int:
    """Return the value as an int, or refuse it under the name that the user knows it by."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise SettingError(f"{name} is {value!r}. Give a whole number of {minimum} or more.")
    return int(value)
