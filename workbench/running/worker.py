"""The process that runs models, so that cancelling is a kill and lack of memory costs a message."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import IO, Any

from workbench.errors import ModelError, SettingError, WorkbenchError, first_line
from workbench.origin import Progress, ignore_progress
from workbench.tokenizers.out_of_memory import OutOfMemoryError, is_out_of_memory

INSTALL_TORCH = "Add it with `make torch`, or `pip install '.[torch]'` in the workbench's folder."
SMALLER_MODEL = "Close other programs, or use a smaller model."
_POLL_SECONDS = 0.2
_IDLE_SECONDS = 900
_ENVIRONMENT = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    # Threads that spin for their default time are five times slower on a busy machine.
    "GOMP_SPINCOUNT": "20000",
    # glibc would hand each freed tensor back to the system, and fault its pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


def has_torch() -> bool:
    return find_spec("torch") is not None


def check_torch(purpose: str) -> None:
    if not has_torch():
        raise SettingError(f"{purpose} needs the extra `torch`.", INSTALL_TORCH)


class Worker:
    """It starts on the first call, and callers take turns. It keeps the last model loaded."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._turn = threading.Lock()
        self._idle = threading.Timer(0, self.close)

    def call(self, function: str, *arguments: Any, progress: Progress = ignore_progress) -> Any:
        """`function` is MODULE.NAME in this package, and gets a `Progress` before the arguments.

        `progress` is called five times a second. An exception raised in it ends the process.
        """
        while not self._turn.acquire(timeout=_POLL_SECONDS):
            progress("Waiting for the model", None)
        try:
            self._idle.cancel()
            kind, answer = self._exchange((function, arguments), progress)
        except BaseException:
            self._kill()
            raise
        else:
            if isinstance(answer, OutOfMemoryError):
                self._kill()
        finally:
            self._idle = threading.Timer(_IDLE_SECONDS, self.close)
            self._idle.daemon = True
            self._idle.start()
            self._turn.release()
        if kind == "error":
            raise answer
        return answer

    def close(self) -> None:
        """Free the model's memory. A later call starts again."""
        with self._turn:
            self._idle.cancel()
            self._kill()

    def _exchange(self, request: object, progress: Progress) -> tuple[str, Any]:
        stage: tuple[str, float | None] = "Running the model", None
        if self._process is None or self._process.poll() is not None:
            stage = "Loading the model", None
            self._kill()
            self._start()
        assert self._process
        assert self._process.stdin
        with suppress(OSError):
            _send(self._process.stdin, request)
        while True:
            progress(*stage)
            with suppress(queue.Empty):
                if (reply := self._replies.get(timeout=_POLL_SECONDS)) is None:
                    # If it lives, and only its reply was unreadable, this ends it.
                    with suppress(OSError):
                        self._process.stdin.close()
                    raise _death(self._process.wait())
                if reply[0] != "progress":
                    return reply[0], reply[1]
                stage = reply[1]

    def _start(self) -> None:
        self._replies = queue.SimpleQueue()
        # multiprocessing would import the caller's script again, and run any that has no guard.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**_ENVIRONMENT, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        reading = self._process.stdout, self._replies
        threading.Thread(target=_receive, args=reading, daemon=True).start()

    def _kill(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            assert process.stdin
            with suppress(OSError):
                process.stdin.close()


def _death(status: int) -> WorkbenchError:
    # Linux sends SIGKILL when memory runs out.
    if status == -9:
        return OutOfMemoryError("The system ended the model, for lack of memory.", SMALLER_MODEL)
    return ModelError(
        f"The model's process stopped with status {status}.", "The terminal may have the details."
    )


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _receive(pipe: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    """None comes last, when the other side has gone."""
    try:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
    finally:
        messages.put(None)


def serve() -> None:
    # Ctrl-C is for the parent, and whatever a library prints must stay out of the replies.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        _receive(sys.stdin.buffer, requests)
        os._exit(0)

    def report(stage: str, done: float | None) -> None:
        _send(replies, ("progress", (stage, done)))

    threading.Thread(target=listen, daemon=True).start()
    while request := requests.get():
        module, name = request[0].split(".")
        try:
            function = getattr(import_module(f"{__package__}.{module}"), name)
            _send(replies, ("result", function(report, *request[1])))
        except Exception as error:
            _send(replies, ("error", _explained(error)))


def _explained(error: Exception) -> WorkbenchError:
    if isinstance(error, WorkbenchError):
        return error
    if is_out_of_memory(error) or "can't allocate memory" in str(error):
        return OutOfMemoryError("The model ran out of memory.", SMALLER_MODEL)
    refusal = ModelError(
        f"transformers cannot run this model: {first_line(error)}.", "Use another."
    )
    refusal.add_note("".join(traceback.format_exception(error)))
    return refusal
