"""Real processes that die, run out of room and compete, on one library."""

import os
import signal
import subprocess
import sys

import pytest

import workbench as wb
from tests.material import FIXTURES
from workbench.cli import main

SOURCE = FIXTURES / "native_v1_words.json"
WORDS = wb.load(SOURCE)
OPENING = f"""
import os, resource, sys, workbench as wb
library, words = wb.Library(), wb.load({str(SOURCE)!r})
def pause(*_):
    print("paused", flush=True)
    sys.stdin.readline()
"""


def start(code):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", OPENING + code], **pipes)


@pytest.fixture
def library():
    library = wb.Library()
    library.add("earlier", wb.load(FIXTURES / "native_v1_tfds.json"))
    before = library.path("earlier").read_bytes()
    yield library
    assert library.path("earlier").read_bytes() == before


def test_a_killed_save_leaves_only_a_scrap_which_is_cleared_once_stale(library):
    saves = ["library.add('new', words)", "wb.save(words, library.path('earlier'))"]
    for child in [start(f"os.fsync = pause\n{save}") for save in saves]:
        with child:
            assert child.stdout.readline() == "paused\n"
            child.kill()
        assert child.returncode == -signal.SIGKILL
    assert library.names() == ["earlier"]
    stale, recent = library.folder.glob(".*.partial")
    mine = library.folder / ".notes.partial"
    mine.touch()
    for path in (stale, mine):
        os.utime(path, (0, 0))
    library.add("new", WORDS)
    assert set(library.folder.glob(".*.partial")) == {recent, mine}


def test_a_full_disk_is_reported_and_leaves_nothing(library):
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for save in (lambda: library.add('new', words), lambda: wb.save(words, library.path('earlier'))):
    try:
        save()
    except wb.WorkbenchError as error:
        print(error)
"""
    assert start(code).communicate()[0].count("is writable and has room") == 2
    assert {path.name for path in library.folder.iterdir()} <= {".lock", "earlier.json"}


def test_two_processes_that_want_the_same_name_each_keep_all_theirs(library):
    children = [start("pause()\nfor _ in range(15): library.keep('v', words)") for _ in range(2)]
    assert [child.stdout.readline() for child in children] == ["paused\n"] * 2
    for child in children:
        print(file=child.stdin, flush=True)
    for child in children:
        child.communicate()
    kept = [library.open(name).fingerprint for name in library.names() if name != "earlier"]
    assert kept == [WORDS.fingerprint] * 30


def test_the_list_reports_what_will_not_open_and_touches_nothing(library, capsys):
    newer = SOURCE.read_bytes().replace(b'"version": 1', b'"version": 99')
    files = {"cut.json": newer[:50], "newer.json": newer}
    for name, content in files.items():
        (library.folder / name).write_bytes(content)
    with pytest.raises(SystemExit, match="0"):
        main(["library", "list"])
    listed, notes = capsys.readouterr()
    sizes = [line.split("\t")[1] for line in listed.splitlines()]
    assert sizes == ["-", str(library.open("earlier").vocab_size), "-"]
    assert "'cut' is damaged" in notes
    assert "'newer' has format version 99" in notes
    assert {name: (library.folder / name).read_bytes() for name in files} == files
