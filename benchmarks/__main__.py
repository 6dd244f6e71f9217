"""Run the benchmark and print one table. Nothing else should be running."""

import argparse
import os
import platform
import tempfile
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks import make_corpora
from benchmarks.harness import Setup

# Each section is a function of that name in the module given.
SECTIONS = {
    "training": "training",
    "learners": "training",
    "schemes": "training",
    "encoding": "training",
    "published": "published",
    "compression": "compression",
    "unspaced": "compression",
    "predictability": "predicting",
    "scale": "scale",
    "commands": "commands",
    "app": "app",
    "shading": "app",
    "aligning": "app",
    "pages": "pages",
    "opening": "pages",
    "classroom": "classroom",
    "sliding": "app",
    "exploring": "exploring",
    "comparing": "comparing",
    "prompting": "prompting",
    "batching": "batching",
    "chatting": "batching",
    "packing": "packing",
    "sweeping": "sweeping",
    "reviewing": "reviewing",
    "sampling": "reviewing",
    "adapting": "adapting",
    "fitting": "fitting",
}
PACKAGES = (
    "numba",
    "tokenizers",
    "transformers",
    "gigatoken",
    "rustbpe",
    "sentencepiece",
    "streamlit",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--folder", type=Path, default=Path("build/corpora"), help="of the corpora")
    parser.add_argument(
        "--corpora", nargs="+", default=["docs", "multi", "code", "files", "scripts"]
    )
    parser.add_argument("--repeats", type=int, default=3, help="the best run counts")
    parser.add_argument("--tensor2tensor", action="store_true", help="on the first corpus: minutes")
    options = parser.parse_args()
    setup = Setup(options.folder, tuple(options.corpora), options.repeats, options.tensor2tensor)
    needed = (*setup.corpora, *make_corpora.UNSPACED, *make_corpora.FITTED)
    if not all(setup.path(corpus).exists() for corpus in needed):
        make_corpora.main(setup.folder)
    os.environ["PYTHONWARNINGS"] = "ignore"
    warnings.simplefilter("ignore")
    state = tempfile.TemporaryDirectory()
    os.environ["WORKBENCH_STATE"] = os.environ["WORKBENCH_CACHE"] = state.name

    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    print(f"Python {platform.python_version()}, {versions}; {os.cpu_count()} cores\n")
    print("| Measure | Workbench | Peer | Ratio |\n|---|---|---|---|")
    for section in options.only:
        for row in getattr(import_module(f"benchmarks.{SECTIONS[section]}"), section)(setup):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
