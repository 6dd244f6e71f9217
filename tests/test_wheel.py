"""What is installed elsewhere is whole, and what `make` installs is pinned."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent

USE_THE_WHEEL = """
import sys
from pathlib import Path
from streamlit.testing.v1 import AppTest
import workbench
from workbench.cli import launch, main
from workbench.text.samples import SAMPLES

assert Path(workbench.__file__).is_relative_to(sys.argv[1]), workbench.__file__
for key in ("english", "parallel", "support_tickets", "awkward"):
    assert SAMPLES[key].source().is_relative_to(sys.argv[1]) and list(SAMPLES[key].corpus())
app = AppTest.from_file(launch._SCRIPT, default_timeout=90).run()
assert not app.exception, app.exception
assert app.selectbox, "The first page has no choice of vocabulary."
main(["split", "Sample: English", "the wheel"])
"""


def test_a_wheel_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        shipped = set(wheel.namelist())
    sources = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "workbench").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert not sources - shipped

    finished = subprocess.run(
        [sys.executable, "-c", USE_THE_WHEEL, site],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        capture_output=True,
        encoding="utf-8",
    )
    assert finished.returncode == 0, finished.stderr
    assert "Round trip: exact" in finished.stdout


def test_every_dependency_is_pinned_with_no_url():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/@]+)?", line) for line in lines)
    pins = dict(line.split(" ;")[0].split("==") for line in lines)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    # No one release of torch has wheels for every supported system and Python.
    del project["optional-dependencies"]["torch"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            pin = pins.get(canonicalize_name(wanted.name))
            assert pin, f"{wanted} has no pin: run `make constraints`"
            assert pin in wanted.specifier, f"{wanted} is pinned to {pin}: run `make constraints`"
