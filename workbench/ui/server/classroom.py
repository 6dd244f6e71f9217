"""The classroom: a shared server whose visitors cannot reach its files or each other's work."""

import hashlib
import os
import re
import secrets
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import streamlit as st

from workbench import hosting
from workbench.analysis.measuring.cache import drop_stale
from workbench.errors import SettingError, StorageError, collect_notices, notify
from workbench.hosting import UPLOAD_MEGABYTES, classroom_is_asked_for, is_loopback
from workbench.library import Library
from workbench.limits import Limits, limited, shown_bytes
from workbench.text.samples import Sample
from workbench.text.sources import Source, Upload
from workbench.text.training.learned import Store, storing_in
from workbench.tokenizers.confinement import confining
from workbench.tokens import Encoder
from workbench.ui.server.internals import (
    has_runtime,
    is_active_session,
    session_id,
    set_server_option,
)
from workbench.ui.server.quotas import TABS

_FORWARDING = ("forwarded", "x-forwarded", "x-original-", "via", "x-real-ip", "tailscale-")
_CLIENT_ADDRESS = ("client-ip", "connecting-ip")
_VERDICT = "in_classroom"


def in_classroom() -> bool:
    """Whether the visitor whom this thread serves gets the classroom's limits."""
    if is_classroom_server():
        return True
    if session_id() is None:
        # On a running server, a thread with no visitor may be working for any of them.
        return has_runtime()
    # A session can reconnect by another route, but a visitor never becomes the owner.
    if not st.session_state.get(_VERDICT):
        st.session_state[_VERDICT] = not is_direct(st.context.headers)
    return bool(st.session_state[_VERDICT])


def is_classroom_server() -> bool:
    return classroom_is_asked_for() or listens_beyond_loopback()


def listens_beyond_loopback() -> bool:
    # With no address, Streamlit listens on every interface.
    return not is_loopback(st.get_option("server.address") or "")


def is_direct(headers: Mapping[str, str]) -> bool:
    """Whether these are the headers of a browser on this computer, with no proxy between."""
    sent = {name.lower(): value for name, value in headers.items()}
    if any(name.startswith(_FORWARDING) or name.endswith(_CLIENT_ADDRESS) for name in sent):
        return False
    try:
        hosts = [urlsplit(f"//{sent.get('host', '')}").hostname]
        # A proxy may rewrite Host and add nothing. The page's origin still gives it away.
        hosts += [urlsplit(sent["origin"]).hostname] if "origin" in sent else []
    except ValueError:
        return False
    return all(is_loopback(host or "") for host in hosts)


KEPT_HOURS = 2
MOST_VOCABULARIES = 20
MOST_BYTES = 50 * 10**6
MOST_BYTES_IN_ALL = 2 * 10**9
MOST_LIBRARIES = 500


class VisitorLibraries:
    """A temporary folder that goes with the process. A library is made by its first save."""

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="workbench-classroom-")
        self.folder = Path(self._temporary.name)
        self.lock = threading.Lock()

    def library(self, token: str) -> "VisitorLibrary":
        # The token is the key to the library, so its folder is not named after it.
        folder = self.folder / hashlib.sha256(token.encode()).hexdigest()[:32]
        return VisitorLibrary(folder, self)

    def drop_stale(self) -> None:
        with self.lock:
            for folder in self.folder.glob("*"):
                if time.time() - folder.stat().st_mtime > KEPT_HOURS * 3600:
                    shutil.rmtree(folder, ignore_errors=True)


class VisitorLibrary(Library):
    """The host's library, which cannot be changed, with one visitor's own in front of it."""

    def __init__(self, folder: Path, libraries: VisitorLibraries) -> None:
        super().__init__(folder)
        self._libraries = libraries

    def touch(self) -> None:
        """Postpone its expiry."""
        with suppress(FileNotFoundError):
            os.utime(self.folder)

    def is_own(self, name: str) -> bool:
        return self.path(name).parent == self.folder

    def add(self, name: str, encoder: Encoder) -> None:
        with self._libraries.lock:
            self._check_room(encoder)
            super().add(name, encoder)

    def keep(self, wanted: str, encoder: Encoder) -> str:
        with self._libraries.lock:
            self._check_room(encoder)
            return super().keep(wanted, encoder)

    def rename(self, old: str, new: str) -> None:
        self._check_own(old)
        with self._libraries.lock:
            super().rename(old, new)

    def delete(self, name: str) -> None:
        self._check_own(name)
        with self._libraries.lock:
            super().delete(name)

    def paths(self) -> dict[str, Path]:
        files = super().paths()
        try:
            hosts = Library().paths()
        except StorageError:
            raise StorageError("The host's library cannot be read.", "Tell the host.") from None
        for name, path in hosts.items():
            while name in files:
                name = f"{name} (host)"
            files[name] = path
        return files

    def _unusable(self, error: OSError) -> StorageError:
        return StorageError(
            f"The server cannot keep your work: {error.strerror}.", "Tell the host."
        )

    def _check_own(self, name: str) -> None:
        if not self.is_own(name):
            raise SettingError(
                f"{name!r} belongs to the host, and is read-only.", "Change one of your own."
            )

    def _check_room(self, encoder: Encoder) -> None:
        from workbench.tokenizers import native

        size, root = len(native.dumps(encoder)), self._libraries.folder
        own = [path.stat().st_size for path in self.folder.glob("*.json")]
        if len(own) >= MOST_VOCABULARIES or sum(own) + size > MOST_BYTES:
            raise StorageError(
                f"A visitor may keep {MOST_VOCABULARIES} tokenizers, up to "
                f"{shown_bytes(MOST_BYTES)} in all.",
                "Delete one of yours on the Library page.",
            )
        others = [folder for folder in root.glob("*") if folder != self.folder]
        in_all = sum(path.stat().st_size for path in root.glob("*/*.json"))
        if len(others) >= MOST_LIBRARIES or in_all + size > MOST_BYTES_IN_ALL:
            raise StorageError("This classroom has no room for more tokenizers.", "Tell the host.")


_TOKEN = re.compile("[0-9a-f]{48}")
_TIDY_SECONDS = 60
_opening = threading.Lock()


def visitor_library() -> VisitorLibrary:
    with _opening:
        libraries = _libraries()
    return libraries.library(visitor_token())


def visitor_token() -> str:
    return cookie_token("visit")


def cookie_token(kind: str) -> str:
    """The secret in this browser's cookie of that kind, or a new one."""
    key = f"{kind}_token"
    if key not in st.session_state:
        # We write the token into a script, so we accept only our own format.
        sent = _TOKEN.fullmatch(str(st.context.cookies.get(_cookie_name(kind))))
        st.session_state[key] = sent[0] if sent else secrets.token_hex(24)
    return str(st.session_state[key])


def cookie(kind: str) -> str:
    return f"{_cookie_name(kind)}={cookie_token(kind)}; Path=/; SameSite=Lax"


def welcome() -> None:
    """Begin a visitor's page, or refuse it if the classroom is full."""
    # A traceback names the server's folders. Streamlit has this switch only for the whole process.
    if st.get_option("client.showErrorDetails") != "none":
        st.set_option("client.showErrorDetails", "none")
    if is_classroom_server() and st.get_option("server.maxUploadSize") > UPLOAD_MEGABYTES:
        set_server_option("server.maxUploadSize", UPLOAD_MEGABYTES)
    if session := session_id():
        TABS.register(session, is_active_session)
    st.html(
        '<div class="wb-classroom" role="note" data-testid="wb-classroom"><strong>Classroom.'
        "</strong> Your text goes to the host's server, and no other visitor sees it. Your text, "
        f"files and tokenizers are kept for this browser until {KEPT_HOURS} hours after you last "
        "use the app. Export what you want to keep.</div>"
        f'<script>document.cookie = "{cookie("visit")}"'
        ' + (location.protocol == "https:" ? "; Secure" : "")</script>',
        unsafe_allow_javascript=True,
    )


def drop_visitor_libraries() -> None:
    if _libraries.cache_info().currsize:
        shutil.rmtree(_libraries().folder, ignore_errors=True)


def _cookie_name(kind: str) -> str:
    # Browsers share cookies among the ports of one host.
    return f"workbench_{kind}_{st.get_option('server.port')}"


@cache
def _libraries() -> VisitorLibraries:
    libraries = VisitorLibraries()
    threading.Thread(target=_tidy, args=(libraries,), daemon=True).start()
    return libraries


def _tidy(libraries: VisitorLibraries) -> None:
    while True:
        time.sleep(_TIDY_SECONDS)
        libraries.drop_stale()
        drop_stale()


Result = TypeVar("Result")

LIMITS = Limits(
    upload_bytes=UPLOAD_MEGABYTES * 10**6,
    unpacked_bytes=30 * 10**6,
    whole_file_bytes=30 * 10**6,
    document_characters=10**6,
    # The well-known multilingual models fit.
    vocabulary_size=300_000,
    model_weights=False,
)
MOST_TRAINED_ENTRIES = 50_000
MOST_TYPED_CHARACTERS = 20_000
# A small model takes about a second for these, and the others in the queue wait for it.
MOST_SCORED_TOKENS = 200
# For the records of which documents a visitor's tokenizers were trained on.
MOST_RECORD_BYTES = 10 * 10**6


@contextmanager
def visitor_limits() -> Iterator[None]:
    """Also a decorator, which each fragment and dialog needs: they rerun outside the page."""
    if in_classroom():
        library = visitor_library()
        library.touch()
        store = Store(library.folder / "learned", MOST_RECORD_BYTES)
        with limited(LIMITS), confining(), storing_in(store):
            yield
    else:
        yield


def as_host(work: Callable[[], Result]) -> Result:
    """Run it without the visitor's limits, which do not apply to the host's tokenizers."""

    def noting() -> tuple[Result, list[str]]:
        with collect_notices() as notices:
            return work(), notices

    result, notices = Context().run(noting)
    for notice in notices:
        notify(notice)
    return result


def check_trained_size(size: int) -> None:
    if size > MOST_TRAINED_ENTRIES:
        raise SettingError(
            f"The size is {size:,}, and this classroom trains up to {MOST_TRAINED_ENTRIES:,} "
            "tokens.",
            "Choose a smaller size.",
        )


def check_typed(text: str) -> None:
    if len(text) > MOST_TYPED_CHARACTERS and in_classroom():
        raise SettingError(
            f"The text has {len(text):,} characters, and this classroom splits up to "
            f"{MOST_TYPED_CHARACTERS:,} as you type.",
            "Shorten it.",
        )


def sample_source(sample: Sample) -> Source:
    """A visitor gets a copy with no path, so that no command or report can show one."""
    source = sample.source()
    if isinstance(source, Path) and in_classroom():
        return Upload(source.name, source.read_bytes())
    return source


def without_server_paths(text: str) -> str:
    """For a visitor, each path under one of the server's folders is cut to its last part."""
    if os.sep not in text or not in_classroom():
        return text
    folders = [Library().folder, Path(hosting.__file__).parents[1], Path.home(), Path.cwd()]
    named = [os.environ.get(name) for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME")]
    folders += map(Path, filter(None, [tempfile.gettempdir(), sys.prefix, sys.base_prefix, *named]))
    roots = {str(form) for path in folders for form in (path, path.resolve()) if form.name}
    # In a quoted Windows path, each backslash is doubled.
    roots |= {repr(root)[1:-1] for root in roots}
    either = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.])(?:{either})(?:(?:[/\\][^\s'\"]*)?[/\\]|(?![\w.-]))", "", text)
