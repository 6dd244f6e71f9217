"""Imports point downward only, and heavy libraries stay where they belong."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "workbench"
# From the bottom up. Parts that share a layer do not import one another.
LAYERS = [
    {"errors"},
    {"files", "limits", "origin", "wording"},
    {"text", "tokens"},
    {"drawing", "shell_commands", "algorithm_trainer"},
    {"subword", "adapters"},
    {"catalog"},
    {"editing"},
    {"library", "hosting", "exports", "analysis", "batches"},
    {"ui", "cli"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
HOMES = {
    "streamlit": ("ui/", "cli/launch.py"),
    "altair": ("ui/", "analysis/review/charts.py"),
    "typer": ("cli/",),
    "rich": ("cli/",),
    "numba": ("subword/",),
    "llvmlite": ("subword/",),
    "tokenizers": ("adapters/", "exports/", "catalog/capabilities.py"),
    "transformers": ("adapters/", "exports/"),
    "torch": (),
    "tensorflow": (),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_downward():
    faults = []
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE).as_posix()
        own = file.split("/")[0].removesuffix(".py")
        for library, *rest in imports(path):
            if library == "workbench":
                part = rest[0] if rest and rest[0] in HEIGHT else "__init__"
                if part != own and HEIGHT[part] >= HEIGHT[own]:
                    faults.append(f"{file} imports {part}")
            elif library in HOMES and not file.startswith(HOMES[library]):
                faults.append(f"{file} imports {library}")
    assert not faults


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        (["-c", "import workbench; workbench.read_corpus"], set()),
        (["-m", "workbench", "--help"], set()),
        (["-m", "workbench", "train", "--help"], set()),
        (["-m", "workbench", "split", "Sample: English", "some text"], {"numpy"}),
    ],
)
def test_heavy_imports_stay_lazy(arguments, allowed):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert not imported & {"tokenizers", "transformers", "huggingface_hub", "tiktoken"}
    assert imported & {"numpy", "numba", "pandas", "streamlit", "altair"} == allowed
