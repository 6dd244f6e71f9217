"""Windows, simulated: Typer and our own expansion are told that they run there."""

import json
import os
import sys
from types import SimpleNamespace

import pytest
import typer.core

from workbench.cli import main, windows


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(windows, "IS_WINDOWS", True)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("one two\n")
    (tmp_path / "b.txt").write_text("three\n")

    def run(*arguments):
        # Typer expands only the arguments that it reads for itself.
        monkeypatch.setattr(sys, "argv", ["workbench", *arguments])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("text", ["Pay $$5, 100%% sure", "$HOME", "%HOME%", "~", "*", "?.txt"])
def test_text_stays_as_typed(run, text, capsys):
    shown = run("split", "Sample: English", text)
    with pytest.raises(SystemExit, match="0"):
        main(["split", "Sample: English", "--", text])
    assert shown == capsys.readouterr().out
    assert f"Characters: {len(text)}." in shown


def test_paths_still_take_patterns_and_the_home_folder(run, tmp_path):
    for name in ("x", "y"):
        run("train", "~/*.txt", "--size", "9", "--algorithm", "word", "-o", f"~/{name}.json")
    assert len(run("encode", "~/x.json", "*.txt").splitlines()) == 2
    compared = json.dumps(json.loads(run("compare", "*.json", "--corpus", "*.txt", "--json")))
    assert '"x.json"' in compared
    assert '"y.json"' in compared
    run("library", "add", "~/x.json", "~")
    assert "~" in run("library", "list")
