"""What programs can see of the workbench, as plain data.

To guard a new release, run this file in its checkout and keep the output beside the others:
python -m tests.release.surface > tests/fixtures/release_COMMIT/surface.json
"""

import inspect
import json
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from typer.main import get_command

import workbench as wb
from workbench.cli import app

# The names that the manual gives by their module.
MODULE_NAMES = {
    "workbench.limits": ("Limits", "limited"),
    "workbench.text.options": ("ReadOptions", "option"),
    "workbench.text.sources": ("Configured", "Upload"),
    "workbench.text.survey": ("survey",),
    "workbench.ui.app": ("main",),
}
TEXTS = ["the baker bakes", "the maker makes", "bakers baked 12 cakes"] * 3


def surface():
    named = {f"workbench.{name}": getattr(wb, name) for name in wb.__all__}
    for module, names in MODULE_NAMES.items():
        named |= {f"{module}.{name}": getattr(import_module(module), name) for name in names}
    for name, value in list(named.items()):
        if inspect.isclass(value):
            named |= {f"{name}.{member}": getattr(value, member) for member in _members(value)}
    return {
        "names": {name: _parameters(value) for name, value in named.items()},
        "results": {name: _members(result) for name, result in _results().items()},
        "commands": dict(_commands(get_command(app), "workbench")),
    }


def _members(value):
    inherited = dir(Exception) if inspect.isclass(value) and issubclass(value, Exception) else ()
    return [name for name in dir(value) if not name.startswith("_") and name not in inherited]


def _parameters(value):
    """Each parameter's name, kind and default."""
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    if is_error or not (inspect.isfunction(value) or inspect.isclass(value)):
        return []
    return [
        [each.name, each.kind.name, _default(each.default)]
        for each in inspect.signature(value).parameters.values()
    ]


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if isinstance(value, str | int | float | tuple | None) else "an object"


def _results():
    from workbench.text.survey import survey

    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.txt").write_text("\n".join(TEXTS))
        corpus = wb.read_corpus(Path(folder, "a.txt"))
        trained = wb.train(corpus, 40)
        review = wb.review(wb.Tokenizer([*trained.token_strings, "e"]), TEXTS)
        sweep = wb.sweep(TEXTS, [30, 40])
        return {
            "read_corpus": corpus,
            "survey": survey(corpus),
            "split": trained.split("the"),
            "split_batch": trained.split_batch(TEXTS),
            "entry": trained.entry(0),
            "specials": trained.specials,
            "template": trained.specials.single,
            "origin": trained.origin,
            "corpus record": trained.origin.corpus,
            "with_commands": wb.with_commands(trained),
            "command": next(iter(wb.with_commands(trained).commands.values())),
            "export": wb.export(trained, Path(folder, "a.subwords")),
            "edit": wb.edit(trained, add_words=["oven"]),
            "diff": wb.diff(trained, trained),
            "review": review,
            "finding": review.findings[0],
            "sweep": sweep,
            "advice": sweep.advice["subword"],
        }


def _commands(command, name):
    """For each command, its flags and its arguments' places, and whether each is required."""
    places = [each for each in command.params if each.param_type_name == "argument"]
    flags = {f"argument {place}": each.required for place, each in enumerate(places)}
    for each in command.params:
        if each not in places:
            flags |= dict.fromkeys([*each.opts, *each.secondary_opts], each.required)
    yield name, flags
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


if __name__ == "__main__":
    print(json.dumps(surface()))
