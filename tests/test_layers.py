"""Imports point downward only, and heavy libraries stay where they belong."""

import ast
import pkgutil
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "workbench"
UI = PACKAGE / "ui"
# From the bottom up. Parts that share a layer do not import one another.
LAYERS = [
    {"errors"},
    {"files", "limits", "options", "origin", "wording"},
    {"report"},
    {"text", "tokens"},
    {"drawing", "shell_commands", "algorithm_trainer", "cluster", "special_tokens", "loss"},
    {"subword"},
    {"tokenizers"},
    {"training"},
    {"editing", "weights", "explaining"},
    {"running"},
    {"exports"},
    {"library", "hosting", "analysis", "batches"},
    {"lesson"},
    {"ui", "cli"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
HOMES = {
    "streamlit": ("ui/", "cli/launch.py"),
    "altair": (
        "ui/",
        "analysis/compare/charts.py",
        "analysis/sizing/result.py",
        "batches/plan.py",
    ),
    "typer": ("cli/",),
    "rich": ("cli/",),
    "numba": ("subword/",),
    "llvmlite": ("subword/",),
    "tokenizers": ("tokenizers/", "training/", "exports/"),
    "transformers": ("tokenizers/", "exports/", "running/network.py"),
    "distributed": ("cluster.py",),
    "torch": ("running/network.py", "running/fitting.py", "running/output_rows.py"),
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


def sources(folder=PACKAGE):
    """Each Python file, by its path within the package."""
    paths = sorted(folder.rglob("*.py"))
    assert paths
    return {path.relative_to(PACKAGE).as_posix(): path for path in paths}


def nodes(path, *kinds):
    return [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, kinds)]


def test_imports_point_downward_within_the_app():
    pages = {path.stem for path in (UI / "pages").glob("[!_]*.py")}
    layers = [{"server"}, {"session"}, {"widgets"}, pages, {"pages"}, {"app", "__init__"}]
    height = {part: height for height, layer in enumerate(layers) for part in layer}
    faults = []
    for file, path in sources(UI).items():
        # The script that the command serves is on top of all, as app.py is.
        own = "app" if path.parent.name == "entry" else file.split("/")[1].removesuffix(".py")
        for part in (name[2] for name in imports(path) if name[:2] == ["workbench", "ui"]):
            is_anothers = own == "pages" and part in pages - {path.stem}
            if is_anothers or (part != own and height[part] >= height[own]):
                faults.append(f"{file} imports {part}")
    assert not faults


def test_there_is_no_import_circle():
    modules = {f"workbench/{file[:-3]}".replace("/", "."): p for file, p in sources().items()}
    uses = {
        module: {".".join(part) for name in imports(path) for part in (name, name[:-1])}
        for module, path in modules.items()
    }
    TopologicalSorter(uses).prepare()


def streamlit_names(path):
    """The first two parts of all that a file imports from Streamlit, or reads from `st`."""
    yield from (name[1:3] for name in imports(path) if name[0] == "streamlit" and name[1:])
    for node in nodes(path, ast.Attribute):
        first, *rest = ast.unparse(node).split(".")
        if first in ("st", "streamlit"):
            yield [part for part in rest if part.isidentifier()]
    for node in nodes(path, ast.Constant):
        if re.fullmatch(r"streamlit(\.\w+)+", str(node.value)):
            yield node.value.split(".")[1:3]


def test_streamlits_internals_are_used_in_one_file():
    import streamlit

    modules = {module.name for module in pkgutil.iter_modules(streamlit.__path__)}
    # A function such as `st.dataframe` hides the package of that name.
    functions = {name for name in modules if callable(getattr(streamlit, name, None))}
    private = modules - functions - {"column_config", "components", "typing"}
    files = sources(UI) | sources(PACKAGE / "cli") | {"app.py": PACKAGE.parent / "app.py"}
    users = {
        file
        for file, path in files.items()
        for name in streamlit_names(path)
        if private.intersection(name[:1]) or any(re.match("_[^_]", part) for part in name)
    }
    assert users == {"ui/server/internals.py"}


def test_the_app_reads_no_private_attribute_of_another_object():
    faults = [
        f"{file}: {ast.unparse(node)}"
        for file, path in sources(UI).items()
        for node in nodes(path, ast.Attribute)
        if re.match("_(?!_|asdict|replace)", node.attr)
        and ast.unparse(node.value) not in ("self", "super()", "Library()")
    ]
    assert not faults


def test_every_warning_has_a_code():
    """A call may leave it out only if it passes on a message, which has its own."""
    faults = [
        f"{file}:{call.lineno}"
        for file, path in sources().items()
        for call in nodes(path, ast.Call)
        if ast.unparse(call.func) == "notify" and len(call.args) + len(call.keywords) < 2
        if not isinstance(call.args[0], ast.Name | ast.Attribute)
        and "code=" not in ast.unparse(call)
    ]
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
