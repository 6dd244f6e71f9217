"""The choices that follow the user from page to page, and kinds that several pages need."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import streamlit as st

from workbench.catalog.samples import OPENING_SAMPLE, SAMPLE_VOCABULARIES
from workbench.errors import WorkbenchError, collect_notices, notify
from workbench.text.sources import Upload
from workbench.tokens import Encoder
from workbench.ui.server.browser_store import BrowserStore, digest_of
from workbench.ui.session import links, state
from workbench.ui.session.edited_text import EditedText
from workbench.ui.session.examples import EXAMPLES
from workbench.ui.session.place.declaration import (
    LONGEST_QUERY,
    UNSET,
    Carried,
    Choice,
    encoded_length,
    is_whole,
    parsed,
)

EXAMPLE = EXAMPLES["Prose"]
_DIGESTS: WeakKeyDictionary[Upload, str] = WeakKeyDictionary()


class _Text(Choice):
    def get(self, key: str) -> Any:
        return UNSET if (text := state.current_text()) == EXAMPLE else text

    def set(self, key: str, value: Any) -> None:
        # At the first revision, so that a browser which outlived the server keeps what it has.
        st.session_state[key] = EditedText(value)

    def carry(self, value: Any) -> Carried:
        if not (value.strip() and is_whole(value)):
            return Carried([], True, ["A link cannot carry this text, so it opens on the example."])
        if encoded_length(value) > LONGEST_QUERY:
            remark = "The text is too long for a link, which opens on the example."
            return Carried([], True, [remark])
        return Carried([value])

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return whole_texts(values)[-1]


def whole_texts(values: Sequence[str]) -> list[str]:
    if all(text.strip() and is_whole(text) for text in values):
        return list(values)
    raise WorkbenchError(
        "The link's text is empty or damaged, so the example is shown.", "Ask for the link again."
    )


class _LargeType(Choice):
    def carry(self, value: Any) -> Carried:
        return Carried(["1"] * value)

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        if values[-1] not in ("0", "1"):
            raise ValueError
        return values[-1] == "1"


@dataclass(frozen=True)
class ChosenTokenizer(Choice):
    """Only what is on offer is ever opened, so a link can name no path and no other model."""

    usual: str | None = OPENING_SAMPLE

    def get(self, key: str) -> Any:
        chosen = st.session_state.get(key, self.usual)
        return UNSET if chosen == self.usual or chosen not in state.tokenizers() else chosen

    def load(self, stored: str, store: BrowserStore) -> Any:
        if (name := super().load(stored, store)) in state.tokenizers():
            return name
        notify(f"“{name[:60]}” is no longer on offer, so the example is shown.")
        return UNSET

    def carry(self, value: Any) -> Carried:
        return carried_tokenizers([value])

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return next(iter(links.on_offer(values[:1], notify)), UNSET)


def carried_tokenizers(names: Sequence[str]) -> Carried:
    carried = Carried(withholds=not names)
    opening = st.session_state.get(links.OPENING_COMPARED, ())
    for name in names:
        if name in {*SAMPLE_VOCABULARIES, *state.models(), *opening}:
            carried.values.append(name)
        elif state.is_shared(name):
            carried.values.append(name)
            carried.remarks.append(
                f"“{name}” goes by name only, so the link shows it just to people who use "
                "this library."
            )
        else:
            carried.withholds = True
            carried.remarks.append(
                f"“{name}” is private, so it is not in the link. Export it and send the file."
            )
    return carried


class _Unsaved(Choice):
    """The chosen tokenizers that are in no library."""

    def get(self, key: str) -> Any:
        held = st.session_state
        compared = held.get(links.LINKED_COMPARED) or held.get(links.COMPARED, ())
        chosen = {held.get("current_tokenizer"), *compared} - {
            *held.get(links.OPENING_COMPARED, ())
        }
        if links.COMPARED not in held:
            # Compare has not been opened yet, and may want any of them.
            chosen |= {*held.get("unsaved_restored", ())}
        return {name: each for name, each in state.offered().items() if name in chosen} or UNSET

    def set(self, key: str, value: Any) -> None:
        st.session_state["unsaved_restored"] = [state.offer(*each) for each in value.items()]

    def dump(self, value: Any, files: dict[str, bytes]) -> str:
        from workbench.catalog import native

        known: dict[str, str] = st.session_state.get("unsaved_digests", {})
        named, digests = [], {}
        for name, encoder in value.items():
            with suppress(WorkbenchError):
                if (digest := known.get(encoder.fingerprint)) is None:
                    content = native.dumps(encoder)
                    files[digest := digest_of(content)] = content
                digests[encoder.fingerprint] = digest
                named.append([name, digest])
        st.session_state["unsaved_digests"] = digests
        return json.dumps(named)

    def load(self, stored: str, store: BrowserStore) -> Any:
        from workbench.catalog import native

        opened: dict[str, Encoder] = {}
        for name, content in _files(stored, store):
            with collect_notices(), suppress(WorkbenchError):
                opened[name] = native.loads(content, name)
        return opened


@dataclass(frozen=True)
class Uploads(Choice):
    """A list of uploaded files."""

    private: str | None = ""

    def dump(self, value: Any, files: dict[str, bytes]) -> str:
        for upload in value:
            if upload not in _DIGESTS:
                _DIGESTS[upload] = digest_of(upload.content)
            files[_DIGESTS[upload]] = upload.content
        return json.dumps([[upload.name, _DIGESTS[upload]] for upload in value])

    def load(self, stored: str, store: BrowserStore) -> Any:
        return [Upload(name, content) for name, content in _files(stored, store)]


def _files(stored: str, store: BrowserStore) -> list[tuple[str, bytes]]:
    listed, found = parsed(stored), []
    for each in listed if isinstance(listed, list) else [None]:
        match each:
            case [str(name), str(digest)]:
                try:
                    found.append((name, store.file(digest)))
                except ValueError:
                    notify(f"“{name[:60]}” was too large to keep, or is damaged. Add it again.")
            case _:
                raise ValueError
    return found


@dataclass(frozen=True)
class Way(Choice):
    """Where text comes from. A link has only the `public` ways, and so never opens a path."""

    kind: Any = str
    public: tuple[str, ...] = ()
    remark: str = ""

    def carry(self, value: Any) -> Carried:
        return Carried([value]) if value in self.public else Carried([], True, [self.remark])

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        if values[-1] not in self.public:
            raise ValueError
        return values[-1]


LARGE_TYPE = _LargeType(links.LARGE_TYPE, bool, name="large")
# It comes before any choice of tokenizer, which may name one of these.
UNSAVED = _Unsaved("offered_tokenizers", private="", knows_default=True)
TOKENIZER = ChosenTokenizer("current_tokenizer", str, name="tokenizer")
TEXT = _Text("edited_text", str, name="text", knows_default=True)
COMMON = (LARGE_TYPE, UNSAVED, TOKENIZER, TEXT)
