"""What the server does besides running the pages."""

import ipaddress
import re
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench.errors import WorkbenchError
from workbench.hosting import HOSTS_VARIABLE, allowed_hosts, app_url, host_name, is_loopback
from workbench.subword.warmup import stop_compiling
from workbench.ui.server.browser_store import flush_all
from workbench.ui.server.classroom import (
    drop_visitor_libraries,
    is_classroom_server,
    is_direct,
    listens_beyond_loopback,
)
from workbench.ui.server.internals import (
    UPLOAD_ROUTE,
    check_internals,
    discard_upload,
    keep_across_reruns,
    script_addresses,
)
from workbench.ui.server.quotas import TABS

_REPLIES = {"file_urls_response", "backend_operation_response"}
# The scripts of tables and charts. One that Streamlit has renamed is merely not preloaded.
_TABLES, _CHARTS = {"DataFrame", "arrowFormatUtils"}, {"embed", "arrowFormatUtils"}
_SCRIPTS = {
    "compare": _TABLES,
    **dict.fromkeys(("adapt", "batches"), _CHARTS),
}


def server_options(routes: list[BaseRoute]) -> dict[str, Any]:
    try:
        check_internals()
        allowed_hosts()
    except WorkbenchError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    keep_replies_across_reruns()
    # An answer to a key takes the GIL many times, and by default waits 5 ms for each while a
    # corpus is measured.
    sys.setswitchinterval(0.001)
    # The first is outermost, and all of them come before Streamlit's own.
    middleware = [Middleware(HostGuard), Middleware(UploadGate), Middleware(Preloading)]
    return {"routes": routes, "middleware": middleware, "lifespan": _lifespan}


@asynccontextmanager
async def _lifespan(_app: st.App) -> AsyncIterator[None]:
    if not st.get_option("server.headless"):
        # Streamlit opens a browser only for a plain script.
        url = app_url(st.get_option("browser.serverAddress"), st.get_option)
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    try:
        yield
    finally:
        # A server that is stopped by a signal ends by that signal, and so skips `atexit`.
        flush_all()
        stop_compiling()
        drop_visitor_libraries()


def keep_replies_across_reruns() -> None:
    keep_across_reruns(_REPLIES)


class Preloading:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        page = scope["path"].rpartition("/")[2] if scope["type"] == "http" else ""

        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start" and _links(page):
                MutableHeaders(scope=message).append("link", _links(page))
            await send(message)

        await self._app(scope, receive, send_with_links if page in _SCRIPTS else send)


@cache
def _links(page: str) -> str:
    addresses = (address for name in _SCRIPTS[page] for address in script_addresses(name))
    return ", ".join(f"<{address}>; rel=modulepreload; crossorigin" for address in addresses)


# What local networks put after a computer's name. Nobody can register a name under these.
_LOCAL_DOMAINS = ("local", "lan", "home", "home.arpa", "internal", "localdomain")
_MOST_LOGGED = 20
_UPLOAD = re.compile(".*/" + UPLOAD_ROUTE.format(session_id="([^/]+)", file_id="([^/]+)"))


class HostGuard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._logged: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if reason := refusal(headers.getlist("host"), headers.getlist("origin")):
                await self._refuse(reason, scope, receive, send)
                return
            if scope["type"] == "websocket" and "origin" in headers:
                # This undoes a proxy's rewriting. Where the two differ, Streamlit would look up
                # this computer's public address, and then refuse.
                MutableHeaders(scope=scope)["host"] = _authority(headers["origin"])
        await self._app(scope, receive, send)

    async def _refuse(self, reason: str, scope: Scope, receive: Receive, send: Send) -> None:
        # A browser does not show why a socket or a script was refused.
        if reason not in self._logged and len(self._logged) < _MOST_LOGGED:
            self._logged.add(reason)
            print(reason, file=sys.stderr, flush=True)
        if scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse(f"{reason}\n", 403)(scope, receive, send)


def refusal(hosts: Sequence[str], origins: Sequence[str]) -> str | None:
    """Why a request with these Host and Origin headers is refused. None if it is not."""
    if len(hosts) != 1 or not (host := host_name(hosts[0])):
        return "Refused a request with no valid Host. Open the address that the app printed."
    allowed = allowed_hosts()
    if host not in allowed and not _is_this_computer(host):
        return f"Refused a request for the host {host:.253}. {_remedy(host)}"
    if not origins:
        return None
    if len(origins) > 1 or not (origin := host_name(_authority(origins[0]))):
        return "Refused a request with no valid Origin. Open the app in a tab of its own."
    # The port counts: a page from another program on this computer is foreign too.
    if origin not in allowed and _authority(origins[0]) != hosts[0].lower():
        return f"Refused a request from a page on {origin:.253}. {_remedy(origin)}"
    return None


def _remedy(name: str) -> str:
    return (
        f"If that is your own name or proxy, start workbench with --allow-host {name:.253} "
        f"(for streamlit run, set {HOSTS_VARIABLE})."
    )


def _authority(origin: str) -> str:
    scheme, _, authority = origin.lower().partition("://")
    return authority if scheme in ("http", "https") else ""


def _is_this_computer(host: str) -> bool:
    if is_loopback(host):
        return True
    if not listens_beyond_loopback():
        return False
    try:
        # Only a name can be rebound. An address may be one that a router or container forwards.
        ipaddress.ip_address(host)
    except ValueError:
        return host in _own_names()
    return True


def _own_names() -> set[str]:
    full = socket.gethostname().lower()
    short = full.partition(".")[0]
    listening = (st.get_option("server.address") or "").lower()
    return {full, short, listening, *(f"{short}.{domain}" for domain in _LOCAL_DOMAINS)}


class UploadGate:
    """Refuses a visitor's upload as it arrives, if the tab's quota is used up."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        upload = _UPLOAD.fullmatch(scope["path"]) if scope["type"] == "http" else None
        if upload and scope["method"] in ("PUT", "DELETE"):
            session, file = upload.groups()
            if session in TABS or is_classroom_server() or not is_direct(Headers(scope=scope)):
                await self._for_visitor(session, file, scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _for_visitor(
        self, session: str, file: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        # A proxy may pass a body on without its length, so what arrives is counted too.
        declared = int(Headers(scope=scope).get("content-length", 0))
        arrived, succeeded = 0, False

        async def receive_if_room() -> Message:
            nonlocal arrived
            message = await receive()
            arrived += len(message.get("body", b""))
            if not TABS.admit(
                session, file, max(declared, arrived), partial(discard_upload, session)
            ):
                raise HTTPException(413, "This classroom has no room for the file.")
            return message

        async def send_noted(message: Message) -> None:
            nonlocal succeeded
            if message["type"] == "http.response.start":
                succeeded = message["status"] < 300
            await send(message)

        try:
            await self._app(scope, receive_if_room, send_noted)
        finally:
            # It was deleted, or it never arrived.
            if succeeded == (scope["method"] == "DELETE"):
                TABS.release(session, file)
