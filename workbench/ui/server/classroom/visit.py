"""One browser's visit: the cookie that finds its library again, and the banner that explains it."""

import re
import secrets
import shutil
import threading
import time
from functools import cache

import streamlit as st

from workbench.analysis.measuring.cache import drop_stale
from workbench.hosting import UPLOAD_MEGABYTES
from workbench.ui.server.classroom.detection import is_classroom_server
from workbench.ui.server.classroom.tabs import TABS
from workbench.ui.server.classroom.visitor_libraries import (
    KEPT_HOURS,
    VisitorLibraries,
    VisitorLibrary,
)
from workbench.ui.server.internals import is_active_session, session_id, set_server_option
from workbench.ui.server.uploads import set_upload_quota

_TOKEN = re.compile("[0-9a-f]{48}")
_TIDY_SECONDS = 60
_opening = threading.Lock()


def visitor_library() -> VisitorLibrary:
    with _opening:
        libraries = _libraries()
    return libraries.library(visitor_token())


def visitor_token() -> str:
    if "classroom_token" not in st.session_state:
        # It is written into a script, so nothing but our own form is taken.
        sent = _TOKEN.fullmatch(str(st.context.cookies.get(_cookie_name())))
        st.session_state["classroom_token"] = sent[0] if sent else secrets.token_hex(24)
    return str(st.session_state["classroom_token"])


def welcome() -> None:
    """Begin a visitor's page, or refuse it if the classroom is full."""
    # A traceback names the server's folders. Streamlit has this switch only for the whole process.
    if st.get_option("client.showErrorDetails") != "none":
        st.set_option("client.showErrorDetails", "none")
    if is_classroom_server() and st.get_option("server.maxUploadSize") > UPLOAD_MEGABYTES:
        set_server_option("server.maxUploadSize", UPLOAD_MEGABYTES)
    if session := session_id():
        TABS.register(session, is_active_session)
        set_upload_quota(TABS)
    cookie = f"{_cookie_name()}={visitor_token()}; Path=/; SameSite=Lax"
    st.html(
        '<div class="wb-classroom" role="note" data-testid="wb-classroom"><strong>Classroom.'
        "</strong> Your text goes to the host's server, and no other visitor sees it. Your text, "
        f"files and vocabularies are kept for this browser until {KEPT_HOURS} hours after you last "
        "use the app. Export what you want to keep.</div>"
        f'<script>document.cookie = "{cookie}"'
        ' + (location.protocol == "https:" ? "; Secure" : "")</script>',
        unsafe_allow_javascript=True,
    )


def drop_visitor_libraries() -> None:
    if _libraries.cache_info().currsize:
        shutil.rmtree(_libraries().folder, ignore_errors=True)


def _cookie_name() -> str:
    # Browsers share cookies among the ports of one host.
    return f"workbench_visit_{st.get_option('server.port')}"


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
