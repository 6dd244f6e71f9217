"""Running a command in a child process, so that one is left to say why it died.

When memory runs out, Rust and LLVM abort, OpenBLAS exits and the kernel kills, all without raising.
"""

import atexit
import os
import signal
import sys
import time
from types import FrameType

from workbench.adapters.out_of_memory import ADVICE, is_capped, reports_no_memory
from workbench.cli.terminal import say

NO_MEMORY = f"Error: The command ran out of memory. {ADVICE}"
REFUSED = 2
_PR_SET_PDEATHSIG = 1

if sys.platform == "linux":
    import ctypes

    _PASSED_ON = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}

    def supervise() -> None:
        """Returns in the child. It forks, so call it before any thread starts."""
        if sys.stderr is None:
            return
        parent = os.getpid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED_ON, signal.SIGCHLD})
        try:
            native_output = os.memfd_create("stderr")
            child = os.fork()
        except OSError:
            # No process can be had. The command may well run all the same.
            pass
        else:
            if child:
                os._exit(_conclude(_wait(child), native_output))
            _become_child(parent, native_output)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _become_child(parent: int, native_output: int) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
        # Our own lines go out at once. What compiled code writes is held until the end.
        sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding="utf-8")
        os.dup2(native_output, 2)
        # Rust can deadlock if memory runs out while it writes a backtrace.
        os.environ["RUST_BACKTRACE"] = "0"
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _Interrupt())

    def _wait(child: int) -> int:
        while True:
            if (received := signal.sigwait({*_PASSED_ON, signal.SIGCHLD})) != signal.SIGCHLD:
                os.kill(child, received)
                if received == signal.SIGINT:
                    # One that falls between two reads of a pipe is not seen until more text comes.
                    time.sleep(0.1)
                    os.kill(child, received)
            elif (ended := os.waitpid(child, os.WNOHANG))[0]:
                return os.waitstatus_to_exitcode(ended[1])

    def _conclude(status: int, native_output: int) -> int:
        output = os.pread(native_output, os.fstat(native_output).st_size, 0)
        no_memory = reports_no_memory(output.decode(errors="replace"))
        crashed = -status in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS)
        try:
            if status == REFUSED and (no_memory or is_capped()):
                return REFUSED
            if (status and no_memory) or (crashed and is_capped()):
                say(NO_MEMORY)
                return REFUSED
            if status == -signal.SIGKILL:
                say(f"Error: The command was killed, probably for lack of memory. {ADVICE}")
                return REFUSED
            sys.stderr.buffer.write(output)
            sys.stderr.flush()
        except OSError:
            # Nobody reads standard error any more.
            return status if status >= 0 else 128 - status
        if status < 0:
            # A shell's loop, for one, tells a signal from a status.
            signal.signal(-status, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
            signal.raise_signal(-status)
        return status

else:

    def supervise() -> None:
        """Elsewhere a lack of memory is raised, or there is no safe fork."""


class _Interrupt:
    """One Ctrl-C comes from the terminal and again from the parent. Clearing up must survive it."""

    def __init__(self) -> None:
        self._last = float("-inf")

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if time.monotonic() > self._last + 0.5:
            self._last = time.monotonic()
            # Python drops its handlers as it shuts down, and a repeat would then kill the process.
            atexit.register(signal.signal, number, signal.SIG_IGN)
            raise KeyboardInterrupt
