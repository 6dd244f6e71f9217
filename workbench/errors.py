"""What the workbench raises for bad input, and how it gives notices."""

import numbers
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Self


class NamedOption(NamedTuple):
    """An option that a message names, and perhaps a value for it."""

    name: str
    value: object = None
    # Python's name, where it differs: a corpus and a vocabulary each have an `encoding`.
    keyword: str = ""
    # Whether the sentence wants the value alone, as in "export as native".
    value_only: bool = False
    # Where they are not made from the name. `options.named` takes them from a request.
    flag: str = ""
    label: str = ""

    def __str__(self) -> str:
        if self.value_only:
            return str(self.value)
        return f"{self.keyword or self.name}={'' if self.value is None else repr(self.value)}"


class Message(str):
    """Text that names options. As it stands, it names them as Python takes them."""

    parts: tuple[str | NamedOption, ...]
    # What a program or a test knows a warning by, since its words may change.
    code: str

    def __new__(cls, *parts: str | NamedOption, code: str = "") -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts, message.code = parts, code
        return message


def worded(text: str, name_of: Callable[[NamedOption], str]) -> str:
    """The text with each option as a face names it: a flag, or the label of a control."""
    if not isinstance(text, Message):
        return text
    return "".join(
        name_of(part) if isinstance(part, NamedOption) else worded(part, name_of)
        for part in text.parts
    )


class WorkbenchError(Exception):
    """Input was refused. As a string it is the cause and then the remedy, on one line.

    Either may be a `Message`, whose options each face names as its own controls.
    """

    def __init__(self, cause: str = "", remedy: str = "") -> None:
        self.cause, self.remedy = cause, remedy
        super().__init__(str(self.message))

    def __reduce__(self) -> tuple[object, ...]:
        # `args` has the whole line, which the constructor would take for the cause.
        return _rebuilt, (type(self), self.args), self.__dict__

    @property
    def message(self) -> Message:
        return Message(self.cause, " " if self.remedy else "", self.remedy)


def _rebuilt(kind: type[WorkbenchError], args: tuple[object, ...]) -> WorkbenchError:
    # MemoryError's own `__new__` refuses a subclass that has another base first.
    error = Exception.__new__(kind)
    error.args = args
    return error


class SettingError(WorkbenchError, ValueError):
    """An argument or option has a value that cannot work."""


class CorpusError(WorkbenchError, ValueError):
    """Text, or a file of text, cannot be read or used."""


class VocabularyError(WorkbenchError, ValueError):
    """A vocabulary cannot be read, or cannot do what was asked of it."""


class MissingOptionError(VocabularyError):
    """A bare file does not say something that the user must. The app asks for `option`."""

    def __init__(
        self, cause: str, remedy: str = "", *, option: str, suggestion: object = None
    ) -> None:
        super().__init__(cause, remedy)
        self.option, self.suggestion = option, suggestion


class ModelError(WorkbenchError, ValueError):
    """A model's weights or config cannot be read, or do not belong to the tokenizer."""


class HubError(WorkbenchError):
    """A named tokenizer cannot be fetched."""


class StorageError(WorkbenchError):
    """A file cannot be opened, written or removed."""


class WorkbenchWarning(UserWarning):
    """The work was done, but there is something that the user should know."""

    @property
    def code(self) -> str:
        """A short name for the kind of warning, such as "size-missed"."""
        return code_of(self.args[0])


def code_of(message: str) -> str:
    return message.code if isinstance(message, Message) else ""


_collector: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notify(message: str, code: str = "") -> None:
    """Give a warning: to the innermost `collect_notices`, or else to Python's `warnings`.

    Only a message that has its code already may come without one.
    """
    message = Message(message, code=code or code_of(message))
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
    line = re.sub(r"\[Errno -?\d+\] ", "", str(error).strip().split("\n")[0])
    return line[:200].rstrip(".") or type(error).__name__


def whole_number(value: object, name: str, *, minimum: int) -> int:
    """Return the value as an int, or refuse it under the name that the user knows it by."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise SettingError(
            Message(name, f" is {value!r}."), f"Give a whole number of {minimum} or more."
        )
    return int(value)
