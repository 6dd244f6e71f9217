"""Who counts as a visitor, and what a visitor may do."""

import json
import os
import re
import threading
import time
import zipfile
from io import BytesIO

import pytest
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.util import patch_config_options

import workbench as wb
from tests.material import ROOT
from tests.ui.long_work import training_job
from workbench import hosting
from workbench.analysis.measuring import cache
from workbench.cli import main
from workbench.errors import collect_notices
from workbench.limits import current_limits
from workbench.tokenizers.confinement import confining
from workbench.tokenizers.folders import load_bytes
from workbench.tokenizers.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.ui.server import classroom as visitor_libraries
from workbench.ui.server import quotas as tabs
from workbench.ui.server import quotas as training_queue
from workbench.ui.server.classroom import (
    LIMITS,
    as_host,
    in_classroom,
    is_direct,
    visitor_limits,
    without_server_paths,
)
from workbench.ui.session import job
from workbench.ui.widgets.importing import named_request

VOCABULARY = sample_vocabulary(SAMPLE_VOCABULARIES[0])


@pytest.fixture
def classroom(monkeypatch):
    monkeypatch.setenv(hosting.CLASSROOM_VARIABLE, "1")


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "192.0.2.1", "school.invalid"])
def test_any_address_but_loopback_is_a_classroom(address):
    with patch_config_options({"server.address": address}):
        assert in_classroom()


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_is_a_classroom_only_on_request(address, monkeypatch):
    with patch_config_options({"server.address": address}):
        assert not in_classroom()
        monkeypatch.setenv(hosting.CLASSROOM_VARIABLE, "1")
        assert in_classroom()


def test_only_a_local_browser_is_direct():
    for host in ("localhost:8501", "127.0.0.2", "[::1]:80"):
        assert is_direct({"Host": host, "Origin": f"http://{host}"})
    for name in ("Forwarded", "X-Forwarded-For", "x-forwarded-host", "Via", "CF-Connecting-IP"):
        assert not is_direct({"Host": "localhost", name: ""})
    for host in ("school.invalid", "localhost.invalid", "127.0.0.1.invalid", "[", ""):
        assert not is_direct({"Host": host})
        assert not is_direct({"Host": "localhost", "Origin": f"http://{host}"})
    assert not is_direct({})


def test_libraries_are_private_and_the_hosts_library_is_read_only():
    wb.Library().add("lesson", VOCABULARY)
    libraries = visitor_libraries.VisitorLibraries()
    mine, theirs = libraries.library("a"), libraries.library("b")
    assert mine.keep("lesson", VOCABULARY) == "lesson (2)"
    mine.rename("lesson (2)", "secret")
    assert libraries.library("a").names() == ["lesson", "secret"]
    assert theirs.names() == wb.Library().names() == ["lesson"]
    assert theirs.open("lesson").fingerprint == VOCABULARY.fingerprint
    for change in (lambda: mine.delete("lesson"), lambda: mine.rename("lesson", "x")):
        with pytest.raises(wb.WorkbenchError, match="read-only"):
            change()
    wb.Library().add("secret", VOCABULARY)
    assert (mine.is_own("secret"), mine.is_own("secret (host)")) == (True, False)


@pytest.mark.parametrize(
    ("limit", "visitor"),
    [
        ("MOST_VOCABULARIES", "a"),
        ("MOST_BYTES", "a"),
        ("MOST_LIBRARIES", "b"),
        ("MOST_BYTES_IN_ALL", "b"),
    ],
)
def test_libraries_are_bounded(limit, visitor, monkeypatch):
    libraries = visitor_libraries.VisitorLibraries()
    libraries.library("a").keep("first", VOCABULARY)
    monkeypatch.setattr(visitor_libraries, limit, 1)
    with pytest.raises(wb.WorkbenchError, match=r"may keep|no room"):
        libraries.library(visitor).keep("second", VOCABULARY)
    assert libraries.library("a").names() == ["first"]


def test_only_idle_libraries_expire():
    libraries = visitor_libraries.VisitorLibraries()
    idle, active = libraries.library("a"), libraries.library("b")
    for library in (idle, active):
        library.keep("mine", VOCABULARY)
        os.utime(library.folder, (0, time.time() - visitor_libraries.KEPT_HOURS * 3600 - 1))
    active.touch()
    libraries.drop_stale()
    assert (idle.names(), active.names()) == ([], ["mine"])


def test_a_full_classroom_takes_a_visitor_only_in_place_of_one_who_left(monkeypatch):
    monkeypatch.setattr(tabs, "MOST_TABS", 2)
    open_tabs = tabs.OpenTabs()
    for tab in "aba":
        open_tabs.register(tab, lambda tab: True)
    with pytest.raises(wb.WorkbenchError, match="is full"):
        open_tabs.register("c", lambda tab: True)
    assert not open_tabs.admit("c", "file", 1, pytest.fail)
    open_tabs.register("c", lambda tab: tab != "a")
    assert [tab in open_tabs for tab in "abc"] == [False, True, True]


def test_uploads_that_wait_are_bounded_for_each_tab(monkeypatch):
    open_tabs, full, discarded = tabs.OpenTabs(), LIMITS.upload_bytes, []

    def admit(tab, file, size=full):
        return open_tabs.admit(tab, file, size, discarded.append)

    for tab in "ab":
        open_tabs.register(tab, lambda tab: True)
    monkeypatch.setattr(tabs, "QUIET_SECONDS", 60)
    assert not admit("a", "huge", 2 * full)
    assert [admit("a", file) for file in "12334"] == [True] * 4 + [False]
    assert admit("b", "1")
    assert open_tabs.refusal("a").startswith("2 of your files did not arrive")
    assert open_tabs.refusal("a") is open_tabs.refusal("b") is None
    open_tabs.release("a", "1")
    assert (admit("a", "4"), discarded) == (True, [])

    # Files that were left behind on another page give way to a later drop.
    monkeypatch.setattr(tabs, "QUIET_SECONDS", -1)
    assert (admit("a", "5"), sorted(discarded)) == (True, ["2", "3", "4"])


def test_caches_expire(monkeypatch):
    held = cache.Cache(2, lambda value: 1, fewest=2)

    def fresh(key):
        return held.get(key, object)

    first = fresh("text")
    cache.drop_stale()
    assert fresh("text") is first
    later = cache.monotonic() + cache.KEPT_SECONDS
    monkeypatch.setattr(cache, "monotonic", lambda: later)
    cache.drop_stale()
    assert fresh("text") is not first


def held():
    started, release = threading.Event(), threading.Event()

    def work(progress):
        started.set()
        release.wait(60)
        progress("Done", 1.0)
        return current_limits()

    made = job.Job(work, verb="train")
    made.started, made.release = started, release
    return made.start()


@pytest.fixture
def one_slot(classroom, monkeypatch):
    monkeypatch.setattr(job, "TRAININGS", training_queue.Queue(1))


def test_trainings_take_turns_and_can_be_cancelled_while_waiting(one_slot, monkeypatch):
    monkeypatch.setattr(training_queue, "MOST_FOR_A_VISITOR", 3)
    with visitor_limits():
        first, second, third, fourth = (held() for _ in range(4))
    assert first.started.wait(60)
    assert [each.position for each in (first, second, third)] == [0, 1, 2]
    assert "3 jobs in the queue" in fourth.error
    second.cancel()
    second.wait(60)
    assert (second.running, second.started.is_set(), second.error) == (False, False, None)
    assert (third.position, third.started.is_set()) == (1, False)
    first.release.set()
    third.release.set()
    third.wait(60)
    assert (third.result, third.error) == (LIMITS, None)


def test_large_and_slow_trainings_are_refused(one_slot, monkeypatch):
    monkeypatch.setattr(job, "CLASSROOM_MINUTES", -1)
    for size, cause in ((50_001, "trains up to 50,000"), (30, "was stopped after")):
        refused = training_job(["the cat"], size)
        refused.wait(60)
        assert cause in refused.error


def test_what_the_host_provides_is_free_of_the_limits(classroom):
    with visitor_limits():
        assert current_limits() == LIMITS != as_host(current_limits)


def test_every_fragment_and_dialog_applies_the_limits():
    bare = re.compile(r"^@st\.(?:fragment|dialog).*\n(?!@visitor_limits\(\))", re.M)
    sources = (ROOT / "workbench" / "ui").rglob("*.py")
    assert [path.name for path in sources if bare.search(path.read_text(encoding="utf-8"))] == []


def test_no_name_or_path_is_opened_or_shown(classroom, library_folder):
    with pytest.raises(wb.WorkbenchError, match="not load names or paths"):
        named_request(str(library_folder), "")
    said = f"Cannot read '{library_folder / 'a.json'}' or a/b."
    assert without_server_paths(said) == "Cannot read 'a.json' or a/b."


@pytest.mark.parametrize("file", ["tokenizer_config.json", "special_tokens_map.json"])
def test_an_uploaded_model_reads_nothing_else(file, tmp_path):
    specials = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n"
    (tmp_path / "other.txt").write_text(f"{specials}not\nfor\nyou\n")
    elsewhere = dict.fromkeys(("vocab", "vocab_file"), str(tmp_path / "other.txt"))
    settings = {"tokenizer_config.json": {"tokenizer_class": "BertTokenizer"}}
    settings.setdefault(file, {}).update(elsewhere)
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr("vocab.txt", f"{specials}my\nown\nwords\n")
        for name, content in settings.items():
            archive.writestr(name, json.dumps(content))
    with confining(), collect_notices() as notices:
        assert load_bytes(packed.getvalue(), "m.zip").token_strings[5:] == ["my", "own", "words"]
    assert "left out: vocab, vocab_file" in notices[0]


def picker_page():
    from workbench.ui.widgets.picker import tokenizer_picker

    tokenizer_picker()


@pytest.mark.parametrize(
    ("listed", "offered"),
    [("openai-community/gpt2, cl100k_base", ["GPT-2", "cl100k_base"]), ("none", []), ("", [])],
)
def test_only_the_hosts_models_are_offered(listed, offered, classroom, monkeypatch):
    monkeypatch.setenv(hosting.MODELS_VARIABLE, listed)
    app = AppTest.from_function(picker_page, default_timeout=60).run()
    assert app.selectbox("tokenizer_picker").options == [*SAMPLE_VOCABULARIES, *offered]
    assert not app.text_input


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--allow-model", "../model"], "not a hub or tiktoken name"), (["--host", ""], "is empty")],
)
def test_bad_launch_options_are_explained(arguments, cause, classroom, monkeypatch, capsys):
    monkeypatch.setenv(hosting.MODELS_VARIABLE, "")
    with pytest.raises(SystemExit, match="2"):
        main([*arguments, "--no-browser"])
    assert cause in capsys.readouterr().err
