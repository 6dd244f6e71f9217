"""Tokenizer Workbench's public API. Each name is imported on first use, to keep start-up quick."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.catalog.loading import load as load
    from workbench.catalog.saving import save as save
    from workbench.catalog.training import train as train
    from workbench.errors import WorkbenchError as WorkbenchError
    from workbench.errors import WorkbenchWarning as WorkbenchWarning
    from workbench.library import Library as Library
    from workbench.subword.builder import Builder as Builder
    from workbench.subword.tokenizer import Tokenizer as Tokenizer
    from workbench.text.corpus import read_corpus as read_corpus
    from workbench.text.corpus import read_table as read_table
    from workbench.tokens import Encoder as Encoder
    from workbench.tokens import Piece as Piece
    from workbench.tokens import Ragged as Ragged

_HOMES = {
    "Builder": "subword.builder",
    "Encoder": "tokens",
    "Library": "library",
    "Piece": "tokens",
    "Ragged": "tokens",
    "Tokenizer": "subword.tokenizer",
    "WorkbenchError": "errors",
    "WorkbenchWarning": "errors",
    "load": "catalog.loading",
    "read_corpus": "text.corpus",
    "read_table": "text.corpus",
    "save": "catalog.saving",
    "train": "catalog.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"workbench.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
