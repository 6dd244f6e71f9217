"""Telling a browser at once which of Streamlit's large scripts a page will need.

Otherwise it learns of each only when the page's run reaches a chart or a table, and shows a
placeholder while it fetches and compiles that script.
"""

from functools import cache

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench.ui.server.internals import script_addresses

# The scripts of tables and charts. One that Streamlit has renamed is merely not preloaded.
_SCRIPTS = ("DataFrame", "arrowFormatUtils", "embed")
_PAGES = ("train", "compare", "review", "adapt", "batches")


class Preloading:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start" and _links():
                MutableHeaders(scope=message).append("link", _links())
            await send(message)

        wanted = scope["type"] == "http" and scope["path"].rpartition("/")[2] in _PAGES
        await self._app(scope, receive, send_with_links if wanted else send)


@cache
def _links() -> str:
    addresses = (address for name in _SCRIPTS for address in script_addresses(name))
    return ", ".join(f"<{address}>; rel=modulepreload; crossorigin" for address in addresses)
