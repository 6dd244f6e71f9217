"""Refusing a visitor's upload before it arrives. A page can judge one only once it is in memory."""

import re
from functools import partial

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench.ui.server.classroom.detection import is_classroom_server, is_direct
from workbench.ui.server.classroom.tabs import TABS
from workbench.ui.server.internals import UPLOAD_ROUTE, discard_upload

_UPLOAD = re.compile(".*/" + UPLOAD_ROUTE.format(session_id="([^/]+)", file_id="([^/]+)"))


class UploadGate:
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
