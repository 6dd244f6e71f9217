"""One notice for all the files that give the same, since a folder may hold a thousand shards."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.errors import Message, notify
from workbench.text.options import listed


class FileNotices:
    """Shared by the files that are read together."""

    def __init__(self) -> None:
        # For each kind, what there is to say of each file.
        self._kinds: dict[str, dict[str, str]] = {}
        self._held = False

    def give(self, name: str, kind: str, message: str) -> None:
        """Notices of one `kind` must have one remedy, since the first speaks for the rest."""
        messages = self._kinds.setdefault(kind, {})
        place = list(messages).index(name) if name in messages and not self._held else len(messages)
        if self._held or place < 2:
            messages.setdefault(name, message)
        # A pass may never reach its end, so what is met on the way cannot wait to be counted.
        if not self._held and place < 2:
            notify(Message(message, " Any more files like this are not named." * place))

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Hold the notices back, and then give each kind once, with its files."""
        self._held = True
        try:
            yield
        finally:
            kinds, self._kinds, self._held = self._kinds, {}, False
            for messages in kinds.values():
                first, *others = messages
                likewise = f" The same goes for {listed(others, 2)}." if others else ""
                notify(Message(messages[first], likewise))
