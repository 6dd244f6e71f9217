"""One browser's stay: the cookie that finds its shelf again, and the banner that explains it."""

import re
import secrets
import shutil
import threading
import time
from functools import cache

import streamlit as st
from streamlit import config
from streamlit.runtime.scriptrunner import get_script_run_ctx

from workbench.analysis.measuring.cache import drop_stale
from workbench.hosting import UPLOAD_MEGABYTES
from workbench.ui.server.classroom.detection import is_classroom_server
from workbench.ui.server.classroom.tabs import SEATS
from workbench.ui.server.classroom.visitor_libraries import KEPT_HOURS, Shelves, VisitorLibrary

_TOKEN = re.compile("[0-9a-f]{48}")
_TIDY_SECONDS = 60
_opening = threading.Lock()


def visitor_library() -> VisitorLibrary:
    with _opening:
        shelves = _shelves()
    return shelves.library(visitor_token())


def visitor_token() -> str:
    if "classroom_token" not in st.session_state:
        # It is written into a script, so nothing but our own form is taken.
        sent = _TOKEN.fullmatch(str(st.context.cookies.get(_cookie_name())))
        st.session_state["classroom_token"] = sent[0] if sent else secrets.token_hex(24)
    return str(st.session_state["classroom_token"])


def welcome() -> None:
    """Begin a visitor's page, or refuse it if the room is full."""
    # A traceback names the server's folders. Streamlit has this switch only for the whole process.
    if st.get_option("client.showErrorDetails") != "none":
        st.set_option("client.showErrorDetails", "none")
    if is_classroom_server() and st.get_option("server.maxUploadSize") > UPLOAD_MEGABYTES:
        config.set_option("server.maxUploadSize", UPLOAD_MEGABYTES)
    if run := get_script_run_ctx():
        SEATS.take(run.session_id, lambda tab: st.runtime.get_instance().is_active_session(tab))
    cookie = f"{_cookie_name()}={visitor_token()}; Path=/; SameSite=Lax"
    st.html(
        '<div class="wb-classroom" role="note" data-testid="wb-classroom"><strong>Classroom.'
        "</strong> Your text goes to the host's server, and no other visitor sees it. Vocabularies "
        f"that you save are kept for this browser until {KEPT_HOURS} hours after you last use the "
        "app. Export what you want to keep.</div>"
        f'<script>document.cookie = "{cookie}"'
        ' + (location.protocol == "https:" ? "; Secure" : "")</script>',
        unsafe_allow_javascript=True,
    )


def drop_shelves() -> None:
    if _shelves.cache_info().currsize:
        shutil.rmtree(_shelves().folder, ignore_errors=True)


def _cookie_name() -> str:
    # Browsers share cookies among the ports of one host.
    return f"workbench_visit_{st.get_option('server.port')}"


@cache
def _shelves() -> Shelves:
    shelves = Shelves()
    threading.Thread(target=_tidy, args=(shelves,), daemon=True).start()
    return shelves


def _tidy(shelves: Shelves) -> None:
    while True:
        time.sleep(_TIDY_SECONDS)
        shelves.drop_stale()
        drop_stale()
