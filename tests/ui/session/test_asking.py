import threading
import time

import pytest

from workbench.errors import ModelError
from workbench.ui.server.quotas import Queue
from workbench.ui.session import asking
from workbench.ui.session.asking import Asker, Question


def settled(asker):
    deadline = time.monotonic() + 10
    while "stage" in (reply := asker.poll(-1)):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return reply


def ask(asker, key, ran, first=lambda progress: None):
    def work(progress):
        ran.append(key)
        first(progress)
        return lambda token: {}

    asker.question = Question(key, work)
    return asker.poll(-1)


@pytest.fixture
def asker(monkeypatch):
    monkeypatch.setattr(asking, "in_classroom", lambda: False)
    return Asker(paused=False)


def test_questions_that_were_typed_over_are_never_run(asker):
    ran, started, free = [], threading.Event(), threading.Event()
    ask(asker, "a", ran, lambda _: (started.set(), free.wait(10)))
    started.wait(10)
    for key in "bcd":
        assert "stage" in ask(asker, key, ran)
    free.set()
    assert settled(asker) == {"question": "d"}
    assert ran == ["a", "d"]


def test_a_failure_is_told_once_and_tried_again_only_on_request(asker):
    def fail(progress):
        raise ModelError("It broke.", "Mend it.")

    ran = []
    ask(asker, "a", ran, fail)
    assert settled(asker) == {"paused": "It broke. Mend it."}
    assert "paused" in ask(asker, "b", ran)
    asker.resume()
    assert settled(asker) == {"question": "b"}


def test_a_visitor_waits_in_the_queue_and_cannot_end_the_shared_model(monkeypatch):
    queue, ran = Queue(1), []
    monkeypatch.setattr("workbench.ui.session.job.TRAININGS", queue)
    monkeypatch.setattr(asking, "in_classroom", lambda: True)
    monkeypatch.setattr(asking, "visitor_token", lambda: "visitor")
    asker = Asker(paused=False)
    queue.join(training := object(), "another")
    assert ask(asker, "a", ran) == {"stage": "Waiting to run the model: number 1 in the queue"}
    ask(asker, "b", ran, lambda progress: (asker.cancel(), progress("On", None), ran.append("end")))
    queue.leave(training)
    assert "paused" in settled(asker)
    assert ran == ["b", "end"]
