"""Vocabularies of the sample corpora. They ship ready made, so no page waits for a compiler.

`python -m workbench.catalog.samples` trains them again, and a test checks that they are current.
"""

from functools import cache
from pathlib import Path

from workbench.catalog.loading import load
from workbench.tokens import Encoder

_FOLDER = Path(__file__).with_name("sample_vocabularies")
# Each vocabulary's sample corpus and size.
_RECIPES = {"Sample: English": ("english", 2050), "Sample: 12 languages": ("parallel", 3100)}
SAMPLE_VOCABULARIES = tuple(_RECIPES)


@cache
def sample_vocabulary(name: str) -> Encoder:
    return load(_path(name))


def example_size() -> int:
    """The size that the worked examples ask for."""
    return _RECIPES[SAMPLE_VOCABULARIES[0]][1]


def train_sample_vocabulary(name: str) -> Encoder:
    from workbench.catalog.training import train
    from workbench.text.samples import SAMPLES

    key, size = _RECIPES[name]
    return train(SAMPLES[key].corpus(), size, hold_out=0.05, corpus_name=SAMPLES[key].title)


def _path(name: str) -> Path:
    return _FOLDER / f"{_RECIPES[name][0]}.json"


if __name__ == "__main__":
    from workbench.catalog.saving import save

    for sample in SAMPLE_VOCABULARIES:
        save(train_sample_vocabulary(sample), _path(sample))
