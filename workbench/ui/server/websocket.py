"""The socket on which editors reach their texts and shortcuts.

An edit is recorded through it, even one that a rerun will draw: a rerun can wait behind a long
run, and is dropped if the user leaves the page meanwhile.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

# From an edit, or None for a message that is no JSON, to what is sent back.
Answerer = Callable[[object], object]

NAME = "_typing"
# In characters. All that a classroom's visitor may type fits.
LONGEST_MESSAGE = 100_000
_served = False


def route(answer: Answerer) -> WebSocketRoute:
    """It answers beside any page, and so under whatever prefix the app is served."""
    global _served
    _served = True
    return WebSocketRoute(f"/{{page:path}}{NAME}", partial(_converse, answer))


def is_served() -> bool:
    """A script of somebody else's may run our pages on a plain Streamlit server."""
    return _served


async def _converse(answer: Answerer, socket: WebSocket) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        while (message := await socket.receive())["type"] == "websocket.receive":
            reply = await run_in_threadpool(reply_to, message.get("text") or "", answer)
            await socket.send_text(reply)


def reply_to(message: str, answer: Answerer) -> str:
    try:
        edit = json.loads(message) if len(message) <= LONGEST_MESSAGE else None
    except (ValueError, RecursionError):
        edit = None
    return json.dumps(answer(edit), separators=(",", ":"))
