"""What the server does besides running the pages."""

import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from workbench.errors import WorkbenchError
from workbench.hosting import allowed_hosts, app_url
from workbench.subword.warmup import stop_compiling
from workbench.ui.server import progress, websocket
from workbench.ui.server.browser_store import flush_all
from workbench.ui.server.classroom.upload_gate import UploadGate
from workbench.ui.server.classroom.visit import drop_visitor_libraries
from workbench.ui.server.host_guard import HostGuard
from workbench.ui.server.internals import check_internals
from workbench.ui.server.preloading import Preloading
from workbench.ui.server.upload_replies import keep_replies_across_reruns


def server_options(answer: websocket.Answerer, report: progress.Reporter) -> dict[str, Any]:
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
    routes = [websocket.route(answer), progress.route(report)]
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
