"""Measuring gives way to its user's typing, with which it shares the GIL and often two cores."""

from time import monotonic, sleep

from workbench.origin import Progress
from workbench.ui.session.edited_text import EditedText

# In seconds. Typing is taken to go on for so long after a key.
_TYPING = 0.4
# While it goes on, the work still has a turn after each wait.
_LONGEST_WAIT, _TURN = 1.0, 0.15


def giving_way(progress: Progress, edited: EditedText) -> Progress:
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
