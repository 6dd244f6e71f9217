"""Sample corpora: four that ship with the workbench, and two from the running Python."""

import csv
import io
import sysconfig
import tokenize
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from workbench.errors import CorpusError
from workbench.text.corpus import Corpus, read_corpus
from workbench.text.sources import Source, Upload

# Installed packages are not Python's own, and its tests hold files that are broken on purpose.
_NOT_LIBRARY = {"site-packages", "dist-packages", "test", "tests", "idle_test", "pydoc_data"}


@dataclass(frozen=True)
class Sample:
    title: str
    description: str
    source: Callable[[], Source]
    column: str | None = None

    def corpus(self) -> Corpus:
        corpus = read_corpus(self.source(), column=self.column)
        corpus.name = self.title
        return corpus


def _shipped(name: str) -> Path:
    here = Path(__file__).resolve()
    in_wheel = here.with_name("sample_corpora")
    return (in_wheel if in_wheel.is_dir() else here.parents[2] / "sample_corpora") / name


def parallel_sentences() -> list[dict[str, str]]:
    """Each sentence of that sample by language, with English first."""
    found: dict[str, dict[str, str]] = {}
    for row in csv.DictReader(_shipped("parallel.csv").read_text("utf-8").splitlines()):
        found.setdefault(row["sentence"], {})[row["language"]] = row["text"]
    return list(found.values())


def sample_conversations() -> Path:
    """Model-written chats in several scripts. They are not a corpus, so not in `SAMPLES`."""
    return _shipped("conversations.jsonl")


@cache
def _python_docs() -> Upload:
    from pydoc_data.topics import topics

    # Topics overlap, so a paragraph is kept only once. Each is unwrapped to fill one line.
    paragraphs = dict.fromkeys(
        " ".join(paragraph.split())
        for _, topic in sorted(topics.items())
        for paragraph in topic.split("\n\n")
    )
    return Upload("python_docs.txt", "\n".join(paragraphs).encode())


@cache
def _python_source() -> Upload:
    library = Path(sysconfig.get_path("stdlib"))
    paths = [*library.glob("*.py")]
    for package in library.iterdir():
        if package.name not in _NOT_LIBRARY and (package / "__init__.py").is_file():
            paths += package.rglob("*.py")
    # An archive keeps each module a document. Light compression fits a classroom's limit.
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for path in sorted(paths):
            name = path.relative_to(library)
            if _NOT_LIBRARY.isdisjoint(name.parts):
                with tokenize.open(path) as module:
                    if text := module.read():
                        archive.writestr(ZipInfo(name.as_posix()), text, ZIP_DEFLATED, 1)
    if not archive.namelist():
        raise CorpusError("This Python came without its library source.", "Choose another sample.")
    return Upload("python_source.zip", file.getvalue())


SAMPLES = {
    "english": Sample(
        "English prose",
        "Model-written paragraphs on many subjects and in many styles.",
        partial(_shipped, "english.txt"),
    ),
    "parallel": Sample(
        "Twelve languages",
        "The same 40 sentences in each of 12 languages, model-written.",
        partial(_shipped, "parallel.csv"),
        column="text",
    ),
    "support_tickets": Sample(
        "Support tickets",
        "300 short customer messages, model-written and model-labelled.",
        partial(_shipped, "support_tickets.csv"),
        column="text",
    ),
    "awkward": Sample(
        "Awkward text",
        "Model-written lines that trip tokenizers: emoji, marks, odd spaces and mixed scripts.",
        partial(_shipped, "awkward.txt"),
    ),
    "python_docs": Sample(
        "Python documentation",
        "The help topics of this Python installation, one paragraph per document.",
        _python_docs,
    ),
    "python_source": Sample(
        "Python library source",
        "Megabytes of code from this Python installation, one file per document.",
        _python_source,
    ),
}
