"""What the server does besides running the pages."""

import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from workbench.subword.warmup import stop_compiling
from workbench.ui.classroom.gate import UploadGate
from workbench.ui.classroom.visit import drop_shelves
from workbench.ui.live import line


def server_options() -> dict[str, Any]:
    """For `st.App`, which Streamlit finds only if the script itself calls it."""
    return {"routes": [line.route()], "middleware": [Middleware(UploadGate)], "lifespan": _lifespan}


@asynccontextmanager
async def _lifespan(_app: st.App) -> AsyncIterator[None]:
    if not st.get_option("server.headless"):
        # Streamlit opens a browser only for a plain script.
        threading.Thread(target=webbrowser.open, args=(_address(),), daemon=True).start()
    try:
        yield
    finally:
        # A server that is stopped by a signal ends by that signal, and so skips `atexit`.
        stop_compiling()
        drop_shelves()


def _address() -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    host, port = st.get_option("browser.serverAddress"), st.get_option("server.port")
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}:{port}/{st.get_option('server.baseUrlPath').strip('/')}"
