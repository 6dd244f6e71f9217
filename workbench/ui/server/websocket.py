"""The socket on which editors reach their drafts and shortcuts.

An edit is recorded through it, even one that a rerun will draw: a rerun can wait behind a long
run, and is dropped if the user leaves the page meanwhile.
"""

import json
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from workbench.ui.widgets.live.shortcut import answer_to

NAME = "_typing"
# In characters. All that a classroom's visitor may type fits.
LONGEST_MESSAGE = 100_000
_served = False


def route() -> WebSocketRoute:
    """It answers beside any page, and so under whatever prefix the app is served."""
    global _served
    _served = True
    return WebSocketRoute(f"/{{page:path}}{NAME}", _converse)


def is_served() -> bool:
    """A script of somebody else's may run our pages on a plain Streamlit server."""
    return _served


async def _converse(socket: WebSocket) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        while (message := await socket.receive())["type"] == "websocket.receive":
            await socket.send_text(await run_in_threadpool(reply_to, message.get("text") or ""))


def reply_to(message: str) -> str:
    try:
        edit = json.loads(message) if len(message) <= LONGEST_MESSAGE else None
    except (ValueError, RecursionError):
        edit = None
    return json.dumps(answer_to(edit), separators=(",", ":"))
