"""Telling a browser at once which of Streamlit's large scripts a page will need.

Otherwise it learns of each only when the page's run reaches a chart or a table, and shows a
placeholder while it fetches and compiles that script.
"""

from functools import cache

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench.ui.server.internals import script_addresses

# The scripts of tables and charts. One that Streamlit has renamed is merely not preloaded.
_TABLES, _CHARTS = {"DataFrame", "arrowFormatUtils"}, {"embed", "arrowFormatUtils"}
_SCRIPTS = {
    **dict.fromkeys(("train", "compare", "review"), _TABLES),
    **dict.fromkeys(("adapt", "batches"), _CHARTS),
}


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
