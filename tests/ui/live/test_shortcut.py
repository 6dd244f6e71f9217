import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.catalog.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.drawing.layout import PAGE_LENGTH
from workbench.errors import SettingError, notify
from workbench.limits import Limits, current_limits, limited
from workbench.ui.inspection import Inspection
from workbench.ui.live import line, shortcut
from workbench.ui.live.draft import Draft
from workbench.ui.live.shortcut import Shortcut

ENCODER = sample_vocabulary(SAMPLE_VOCABULARIES[0])


def opened(answer=lambda text: {"echo": {"html": text}}):
    way = Shortcut(draft := Draft("first"))
    way.open(answer)
    return way, draft


def ask(ticket, text, serial=1, revision=0):
    edit = {"ticket": ticket, "revision": revision, "serial": serial, "text": text}
    return json.loads(line.reply_to(json.dumps(edit)))


def test_a_ticket_reaches_its_own_text_alone():
    (mine, my_draft), (_theirs, their_draft) = opened(), opened()
    assert ask(mine.ticket, "mine") == {"echo": {"html": "mine"}}
    assert ask("0" * 32, "stray", serial=2) is None
    assert (my_draft.text, their_draft.text) == ("mine", "first")


def test_a_late_edit_never_undoes_a_newer_text():
    way, draft = opened()
    ask(way.ticket, "third", serial=3)
    draft.take({"revision": 0, "serial": 2, "text": "second"})
    assert draft.text == "third"
    draft.replace("example")
    assert ask(way.ticket, "fourth", serial=4) == {"echo": {"html": "example"}}
    assert ask(way.ticket, "example!", revision=1) == {"echo": {"html": "example!"}}


def test_a_shortcut_ends_with_its_run_its_session_or_its_time(monkeypatch):
    closed, _ = opened()
    closed.close()
    forgotten = opened()[0].ticket
    monkeypatch.setattr(shortcut, "FRESH_SECONDS", -1)
    old, _ = opened()
    assert [ask(ticket, "a") for ticket in (closed.ticket, forgotten, old.ticket)] == [None] * 3


def refuse(text):
    raise SettingError("No.")


@pytest.mark.parametrize("answer", [refuse, lambda text: notify("Mind.") or {"a": {}}])
def test_a_message_is_left_to_a_rerun(answer):
    way, draft = opened(answer)
    assert (ask(way.ticket, "kept"), draft.text) == (None, "kept")


def test_half_a_character_and_several_pages_are_left_to_a_rerun():
    way, _ = opened(Inspection(ENCODER, None, False, None).answer)
    page = ask(way.ticket, "a" * PAGE_LENGTH)
    assert page["tokens"]["drawing"]["characters"] == PAGE_LENGTH
    assert ask(way.ticket, "a" * (PAGE_LENGTH + 1), serial=2) is None
    assert ask(way.ticket, "cut \ud83e", serial=3) is None
    assert Inspection(ENCODER, lambda text: text * 2, False, None).answer("a" * PAGE_LENGTH) is None


def test_an_answer_keeps_the_limits_of_its_run():
    with limited(Limits(json_depth=3)):
        way, _ = opened(lambda text: {"depth": {"html": current_limits().json_depth}})
    assert ask(way.ticket, "a") == {"depth": {"html": 3}}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text() | st.sampled_from(["[" * 50_000, '{"ticket": []}', "1" * 9000, "[1]"]))
def test_a_damaged_message_changes_nothing(message):
    way, draft = opened()
    assert line.reply_to(message) == "null"
    line.reply_to(json.dumps({"ticket": way.ticket, "revision": message, "serial": 1, "text": "a"}))
    assert draft.text == "first"
