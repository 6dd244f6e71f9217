import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import PureWindowsPath

import pytest

from workbench.errors import SettingError, StorageError, VocabularyError
from workbench.library import Library
from workbench.subword.tokenizer import Tokenizer

CATS = Tokenizer(["<pad>_", "<EOS>_", "cat_", "_"])
DOGS = Tokenizer(["<pad>_", "<EOS>_", "dog_", "_"])


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "library")


def test_another_instance_sees_what_was_added_renamed_and_deleted(library):
    assert library.names() == []
    for name, encoder in {"b": CATS, "C": DOGS, "gone": DOGS}.items():
        library.add(name, encoder)
    library.rename("b", "a")
    library.delete("gone")
    again = Library(library.folder)
    assert again.names() == ["a", "C"]
    assert "b" not in again
    assert again.open("a").fingerprint == CATS.fingerprint


def test_the_environment_names_the_default_folder(library_folder):
    assert Library().folder == library_folder


@pytest.mark.parametrize(
    "name",
    ["../up", "/root", "a\\b", "C:x", "..", ".lock", "100%", "%41", "CON", "nul.x", "語 🙂", "a?*"],
)
def test_a_name_is_never_a_path(library, name):
    library.add(name, CATS)
    path = library.path(name)
    assert library.names() == [name]
    assert path.resolve().parent == library.folder.resolve()
    assert PureWindowsPath(path.name).name == path.name
    assert not set(path.name) & set(':*?"<>|')
    assert path.name.partition(".")[0].upper() not in ("", "CON", "NUL")


@pytest.mark.parametrize("name", ["", " ", " a", "a\nb", "\ud800", "語" * 81])
def test_an_unfit_name_is_refused_and_a_fit_one_is_offered(library, name):
    with pytest.raises(SettingError, match="name"):
        library.add(name, CATS)
    assert library.names() == []
    assert {library.keep(name, CATS), library.keep(name, CATS)} == set(library.names())
    assert len(library.names()) == 2


@pytest.mark.parametrize("name", ["café", "CAFÉ", "cafe\u0301"])
def test_nothing_is_overwritten_even_on_a_case_blind_disk(library, name):
    library.add("café", CATS)
    library.add("other", DOGS)
    with pytest.raises(SettingError, match="already has 'café'"):
        library.add(name, DOGS)
    with pytest.raises(SettingError, match="already has 'café'"):
        library.rename("other", name)
    assert library.free_name(name) == f"{name} (2)"
    assert library.open("café").fingerprint == CATS.fingerprint


def test_a_rename_may_change_only_the_case(library):
    library.add("cats", CATS)
    library.rename("cats", "Cats")
    assert library.names() == ["Cats"]


def test_a_missing_name_is_refused(library):
    for action in (library.open, library.delete, lambda name: library.rename(name, "b")):
        with pytest.raises(SettingError, match="has no 'a'"):
            action("a")


def test_damaged_and_newer_files_are_reported_and_left_alone(library):
    library.add("good", CATS)
    good = library.path("good").read_bytes()
    files = {"damaged": good[:40], "newer": json.dumps(json.loads(good) | {"version": 99}).encode()}
    for name, content in files.items():
        (library.folder / f"{name}.json").write_bytes(content)
    for name, cause in (("damaged", "is damaged"), ("newer", "version 99")):
        with pytest.raises(VocabularyError, match=cause):
            library.open(name)
        assert library.keep(name, DOGS) == f"{name} (2)"
        assert library.path(name).read_bytes() == files[name]
    assert library.open("good").fingerprint == CATS.fingerprint


def test_a_file_copied_in_by_hand_opens(library):
    library.add("a", CATS)
    library.path("a").rename(library.folder / "100% mine.json")
    assert library.open("100% mine").fingerprint == CATS.fingerprint


def test_writers_at_the_same_time_each_get_a_name(library):
    with ThreadPoolExecutor(6) as pool:
        names = list(pool.map(lambda _: Library(library.folder).keep("v", CATS), range(6)))
    assert sorted(names) == library.names()


def test_a_file_cannot_be_the_folder(library):
    library.folder.write_text("mine")
    for action in (library.names, lambda: library.add("a", CATS)):
        with pytest.raises(StorageError, match="as the library"):
            action()


def test_listing_imports_nothing_heavy():
    code = "import sys, workbench.library as l; l.Library().names(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "pandas", "pydantic"} & set(loaded)
