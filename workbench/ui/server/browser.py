"""Knowing a browser again after a reload, or a restart of the server, by a secret in a cookie."""

import hashlib
import re
import secrets

import streamlit as st

from workbench.ui.server.classroom.detection import in_classroom
from workbench.ui.server.classroom.visit import visitor_token

KEPT_DAYS = 30
_TOKEN = re.compile("[0-9a-f]{48}")


def browser_key() -> str:
    """The same in all of this browser's tabs. It is a digest, so it cannot pass for the cookie."""
    token = f"visitor {visitor_token()}" if in_classroom() else f"owner {_owner_token()}"
    return hashlib.sha256(token.encode()).hexdigest()[:32]


def remember_browser() -> None:
    """A classroom sets its own cookie, which ends when the browser is closed."""
    if not in_classroom():
        cookie = f"{_cookie_name()}={_owner_token()}; Path=/; SameSite=Lax"
        st.html(
            '<span class="wb-script"></span>'
            f'<script>document.cookie = "{cookie}; Max-Age={KEPT_DAYS * 86400}"</script>',
            unsafe_allow_javascript=True,
        )


def _owner_token() -> str:
    if "browser_token" not in st.session_state:
        # It is written into a script, so nothing but our own form is taken.
        sent = _TOKEN.fullmatch(str(st.context.cookies.get(_cookie_name())))
        st.session_state["browser_token"] = sent[0] if sent else secrets.token_hex(24)
    return str(st.session_state["browser_token"])


def _cookie_name() -> str:
    # Browsers share cookies among the ports of one host.
    return f"workbench_browser_{st.get_option('server.port')}"
