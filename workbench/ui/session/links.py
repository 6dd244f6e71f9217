"""The text and the tokenizers, which follow the user to every page, into links and onto disk."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.errors import WorkbenchError, collect_notices, notify
from workbench.text.samples import SAMPLES
from workbench.tokenizers.samples import SAMPLE_VOCABULARIES
from workbench.tokens import Encoder
from workbench.ui.server.browser_store import BrowserStore, digest_of
from workbench.ui.session import state
from workbench.ui.session.edited_text import EditedText
from workbench.ui.session.state import EXAMPLES
from workbench.ui.session.tab import (
    LONGEST_QUERY,
    UNSET,
    Carried,
    Choice,
    Uploads,
    current_tab,
    fits_a_link,
)

COMPARED, LINKED_COMPARED, OPENING_COMPARED = "compare_chosen", "compare_linked", "compare_opening"
# The names of the matched set that comes with the app, which every session lists.
MATCHED_EXAMPLE = "compare_matched_example"
LARGE_TYPE, _CURRENT, _EXAMPLE = "large_type", "current_tokenizer", EXAMPLES["Prose"]


class _Text(Choice):
    def get(self) -> Any:
        return UNSET if (text := state.current_text()) == _EXAMPLE else text

    def set(self, value: Any) -> None:
        # Start at revision 0, so that a browser keeps its own text after a server restart.
        st.session_state[self.key] = EditedText(value)

    def carry(self, value: Any) -> Carried:
        if not value.strip() or "\ufffd" in value:
            return Carried(
                [], True, ["This text cannot go in a link, so the link shows the example."]
            )
        if not fits_a_link(value):
            remark = "The text is too long for a link, so the link shows the example."
            return Carried([], True, [remark])
        return Carried([value])

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return whole_text(values[-1])


class _LargeType(Choice):
    def carry(self, value: Any) -> Carried:
        return Carried(["1"])

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return bool(["0", "1"].index(values[-1]))


class _Current(Choice):
    """Only listed tokenizers are opened, so a link cannot name a path or another model."""

    def carry(self, value: Any) -> Carried:
        return _carried([value])

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return next(iter(_available(values[:1])), UNSET)


class _Compared(Choice):
    """Compare must list its example set first, so it applies these while it is drawn."""

    def get(self) -> Any:
        names = st.session_state.get(LINKED_COMPARED, st.session_state.get(self.key, UNSET))
        return UNSET if names == st.session_state.get(OPENING_COMPARED) else names

    def set(self, value: Any) -> None:
        st.session_state[LINKED_COMPARED] = value

    def carry(self, value: Any) -> Carried:
        return _carried(value)

    def take(self, values: Sequence[str], store: BrowserStore) -> Any:
        return list(values)


class _Unsaved(Uploads):
    """The chosen tokenizers that are in no library."""

    def get(self) -> Any:
        held = st.session_state
        compared = held.get(LINKED_COMPARED) or held.get(COMPARED, ())
        chosen = {held.get(_CURRENT), *compared, *held.get("unsaved_restored", ())}
        chosen -= {*held.get(MATCHED_EXAMPLE, ())}
        return {name: each for name, each in state.offered().items() if name in chosen} or UNSET

    def set(self, value: Any) -> None:
        st.session_state["unsaved_restored"] = [state.offer(*each) for each in value.items()]

    def dump(self, value: Any, files: dict[str, bytes]) -> str:
        from workbench.tokenizers import native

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
        from workbench.tokenizers import native

        opened: dict[str, Encoder] = {}
        for file in super().load(stored, store):
            with collect_notices(), suppress(WorkbenchError):
                opened[file.name] = native.loads(file.content, file.name)
        return opened


def keep_common_choices() -> None:
    """Call this before any page is drawn."""
    tab = current_tab()
    page = tab.page
    tab.keep(_LargeType(LARGE_TYPE, bool, False, "large"))
    # These come before any choice of tokenizer, which may name one of them.
    tab.keep(_Unsaved("offered_tokenizers"))
    # It has no default, since each page has its own example.
    tab.keep(_Current(_CURRENT, str, None, "tokenizer"), shown=page not in ("compare", "learn"))
    if (name := st.session_state.get(_CURRENT)) and name not in state.tokenizers():
        tab.notices.append(f"“{name[:60]}” is no longer available, so the example is shown.")
        del st.session_state[_CURRENT]
    if page == "compare":
        tab.keep(_Compared(COMPARED, list[str], name="tokenizer"))
    text = _Text("edited_text", str, name="text")
    # A link from a page that does not show the text leaves it out, but may still set it.
    shows_text = page in ("", "train", "compare") or (page != "learn" and "text" in tab.link)
    if page == "compare" and st.session_state.get("mode") == "Prompt":
        shows_text = False
    tab.keep(text, shown=shows_text)
    state.edited_text().on_edit = lambda typed: tab.put(
        text.key, None if typed == _EXAMPLE else text.dump(typed, {})
    )
    given = {"example": _EXAMPLE, "longest": LONGEST_QUERY, "tab": tab.id, "typing": shows_text}
    st.html(
        f'<span class="wb-script"></span><script>({_script()})({json.dumps(given)})</script>',
        unsafe_allow_javascript=True,
    )


def linked_comparison() -> list[str] | None:
    """The tokenizers that a link or an earlier visit chose for Compare. It gives them only once."""
    named = st.session_state.pop(LINKED_COMPARED, None)
    # From now on, only those that are chosen are stored.
    st.session_state.pop("unsaved_restored", None)
    return (_available(named) or None) if named else named


def are_public(names: Sequence[str]) -> bool:
    """Whether a link can name all of these tokenizers."""
    return not _carried(names).withholds


def whole_text(text: str) -> str:
    if text.strip() and "\ufffd" not in text:
        return text
    raise WorkbenchError(
        "The link's text is empty or damaged, so the example is shown.", "Ask for the link again."
    )


def _listed(name: str) -> str:
    """A link that is written by hand may use a known model's short name."""
    with suppress(WorkbenchError):
        return state.listed_name(name)
    return name


def _available(linked: Sequence[str]) -> list[str]:
    offers, linked = state.tokenizers(), list(map(_listed, linked))
    if missing := [f"“{name[:60]}”" for name in linked if name not in offers]:
        notify(
            f"The link names {', '.join(missing[:6])}, which this server does not have. "
            "The page uses the example instead.",
            "link-tokenizer-missing",
        )
    return [name for name in dict.fromkeys(linked) if name in offers]


def _carried(names: Sequence[str]) -> Carried:
    carried = Carried(withholds=not names)
    public = {*SAMPLE_VOCABULARIES, *state.models(), *st.session_state.get(MATCHED_EXAMPLE, ())}
    for name in names:
        if name in public:
            carried.values.append(name)
        elif state.is_shared(name) and _is_named_after_a_file(name):
            carried.withholds = True
            carried.remarks.append(
                f"“{name}” has your file's name in it, so it is not in the link. Rename it in "
                "Library to share it."
            )
        elif state.is_shared(name):
            carried.values.append(name)
            carried.remarks.append(
                f"The link has only the name “{name}”, so it works only for people who use "
                "this library."
            )
        else:
            carried.withholds = True
            carried.remarks.append(
                f"“{name}” is private, so it is not in the link. Export it and send the file."
            )
    return carried


def _is_named_after_a_file(name: str) -> bool:
    """Train names a tokenizer after its corpus unless it is given another name."""
    with collect_notices(), suppress(WorkbenchError):
        corpus = state.tokenizers()[name]().origin.corpus
        if corpus and corpus.name and corpus.name in name:
            return corpus.name not in {"Pasted text", *(each.title for each in SAMPLES.values())}
    return False


@cache
def _script() -> str:
    return Path(__file__).with_name("address.js").read_text(encoding="utf-8")
