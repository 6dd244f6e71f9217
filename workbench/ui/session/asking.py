"""Asking a model about the text on screen, beside the typing and never in its way.

Each keystroke only replaces the question. The browser polls for the answer, and a poll starts the
model if it is free. So questions that were typed over in the meantime are never run.
"""

import asyncio
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from workbench.origin import Progress, ignore_progress
from workbench.ui.server.classroom import in_classroom, visitor_token, without_server_paths
from workbench.ui.session.job import Job

ANSWER_PATH = "_model"
# A poll waits for the answer for up to this many pauses, and then gives the progress.
_PAUSES, _PAUSE_SECONDS = 50, 0.01
_ASKERS: WeakValueDictionary[str, "Asker"] = WeakValueDictionary()
# From the index of the token that was clicked, or -1, to what the browser draws.
Answer = Callable[[int], dict[str, Any]]


class Question(NamedTuple):
    key: str
    work: Callable[[Progress], Answer]


class Asker:
    """It serves one tab and one model. Only that browser is given its ticket."""

    def __init__(self, *, paused: bool) -> None:
        self.ticket = secrets.token_hex(16)
        self.question: Question | None = None
        self._paused = paused
        self._job: Job[Answer] | None = None
        self._taken = ""
        self._visitor = visitor_token() if in_classroom() else None
        _ASKERS[self.ticket] = self

    def cancel(self) -> None:
        self._paused = True
        if self._job:
            self._job.cancel()

    def resume(self) -> None:
        self._paused, self._taken = False, ""

    def poll(self, token: int) -> dict[str, Any]:
        job = self._job
        if job and job.running:
            return {"stage": job.status, "done": job.done}
        if job and job.error:
            self._paused, self._job = True, None
            return {"paused": without_server_paths(job.error)}
        if self._paused or not self.question:
            return {"paused": "The model is not running."}
        if job and job.result and self._taken == self.question.key:
            return job.result(token) | {"question": self._taken}
        verb = "run the model" if self._visitor else None
        self._job = Job(self._work, "Running the model", verb=verb, visitor=self._visitor).start()
        return {"stage": self._job.status}

    def _work(self, progress: Progress) -> Answer:
        # A job that has waited in a classroom's queue takes the text as it is by then.
        assert self.question
        self._taken, work = self.question
        # Cancelling ends the model's process, which visitors share.
        return work(ignore_progress if self._visitor else progress)


def answer_route() -> Route:
    async def respond(request: Request) -> JSONResponse:
        query = request.query_params
        reply: dict[str, Any] = {"paused": "Reload the page to run the model."}
        if asker := _ASKERS.get(query.get("ticket", "")):
            if action := {"cancel": asker.cancel, "resume": asker.resume}.get(query.get("do", "")):
                action()
            token = query.get("token", "")[:12]
            # Waiting in a thread would take one from those that answer keystrokes.
            for _ in range(_PAUSES):
                if "stage" not in (reply := asker.poll(int(token) if token.isdecimal() else -1)):
                    break
                await asyncio.sleep(_PAUSE_SECONDS)
        return JSONResponse(reply, headers={"Cache-Control": "no-store"})

    return Route(f"/{{page:path}}{ANSWER_PATH}", respond)
