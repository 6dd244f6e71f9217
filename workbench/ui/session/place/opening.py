"""What a page opens on: the browser's kept choices, under those of the link."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.errors import WorkbenchError, collect_notices, notify
from workbench.ui.server.browser_store import BrowserStore
from workbench.ui.session.place.address import KEPT, spelled
from workbench.ui.session.place.declaration import UNSET, Choice, Page

_MOST_PARTS = 200


@dataclass
class Opening:
    page: Page
    store: BrowserStore
    # The keys that were given a value, and those that the link put back to their default.
    given: dict[str, Any] = field(default_factory=dict)
    cleared: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    # The keys for which the link asks something that this browser had not chosen itself.
    foreign: set[str] = field(default_factory=set)

    def restore(self, stored: Mapping[str, str], link: Mapping[str, Sequence[str]]) -> None:
        """A link is the whole view: what it neither has nor says is kept is at its default."""
        linked, kept = self._parts(link)
        for choice in self.page.choices:
            keys = [key for key in {**stored, **linked} if self.page.choice_of(key) is choice]
            for key in keys:
                own = value = UNSET
                if key in stored:
                    own = value = self._read(key, partial(choice.load, stored[key], self.store))
                name = choice.name or key
                if name in kept and own is not UNSET and choice.carry(own).withholds:
                    kept.remove(name)
                elif key in linked:
                    value = self._read(name, partial(choice.take, linked[key], self.store))
                elif link and choice.in_view and choice.private is None:
                    value = UNSET
                if value != own:
                    self.foreign.add(key)
                self._give(key, choice, value)
        if kept:
            notify(
                f"The link came without its {' and '.join(map(spelled, kept[:5]))}, so the "
                "example is shown instead."
            )

    def _parts(self, link: Mapping[str, Sequence[str]]) -> tuple[dict[str, Any], list[str]]:
        linked, strays = {}, []
        for count, (name, values) in enumerate(link.items()):
            if (found := self.page.named(name)) and count < _MOST_PARTS:
                linked[found[0]] = values
            elif name != KEPT:
                strays.append(name[:30])
        if strays:
            notify(f"The link has parts that mean nothing here: {', '.join(strays[:5])}.")
        return linked, list(dict.fromkeys(link.get(KEPT, ())))

    def _read(self, name: str, read: Callable[[], Any]) -> Any:
        try:
            return read()
        except WorkbenchError as error:
            notify(error.message)
        except ValueError:
            self.damaged.append(name)
        return UNSET

    def _give(self, key: str, choice: Choice, value: Any) -> None:
        if value is UNSET:
            self.cleared.append(key)
        else:
            choice.set(key, value)
            self.given[key] = value


def opened(
    page: Page, store: BrowserStore, stored: Mapping[str, str], link: Mapping[str, Sequence[str]]
) -> tuple[Opening, list[str]]:
    opening = Opening(page, store)
    with collect_notices() as notices:
        opening.restore(stored, link)
    return opening, notices
