"""The route from which a page reads a job's progress.

Polling by reruns would slow typing. Each also carries the browser's values of all controls, and one
that is on its way while a run changes a control undoes that change.
"""

from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

NAME = "_progress"
Reporter = Callable[[str], object]


def route(report: Reporter) -> Route:
    """It answers beside any page, to whoever has a job's secret ticket."""

    async def respond(request: Request) -> JSONResponse:
        answer = report(request.query_params.get("ticket", ""))
        return JSONResponse(answer, headers={"Cache-Control": "no-store"})

    return Route(f"/{{page:path}}{NAME}", respond)
