"""Tokenizer Workbench's public API. Each name is imported on first use, to keep start-up quick."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.analysis.compare.comparison import compare as compare
    from workbench.analysis.compare.comparison import scorecard as scorecard
    from workbench.analysis.compare.diff import diff as diff
    from workbench.analysis.compare.rows import compare_splits as compare_splits
    from workbench.analysis.explore.catalogue import vocabulary as vocabulary
    from workbench.analysis.prompts.counting import count_prompt as count_prompt
    from workbench.analysis.review.request import Thresholds as Thresholds
    from workbench.analysis.review.result import Review as Review
    from workbench.analysis.review.reviewing import review as review
    from workbench.analysis.sizing.sweep import sweep as sweep
    from workbench.batches.arrays import batch_arrays as batch_arrays
    from workbench.batches.arrays import batch_encode as batch_encode
    from workbench.batches.arrays import chat_arrays as chat_arrays
    from workbench.batches.arrays import iter_batches as iter_batches
    from workbench.batches.arrays import save_batches as save_batches
    from workbench.batches.arrays import save_conversations as save_conversations
    from workbench.batches.shards.packing import pack as pack
    from workbench.editing.edit import edit as edit
    from workbench.errors import WorkbenchError as WorkbenchError
    from workbench.errors import WorkbenchWarning as WorkbenchWarning
    from workbench.explaining.explain import explain as explain
    from workbench.exports.exporting import export as export
    from workbench.exports.model_folder.adapting import adapt_model as adapt_model
    from workbench.library import Library as Library
    from workbench.running.model import bits_per_byte as bits_per_byte
    from workbench.running.model import surprise as surprise
    from workbench.subword.building.builder import Builder as Builder
    from workbench.subword.building.corpus_counts import save_counts as save_counts
    from workbench.subword.tokenizer import Tokenizer as Tokenizer
    from workbench.text.corpus import read_corpus as read_corpus
    from workbench.text.corpus import read_table as read_table
    from workbench.text.steps import Step as Step
    from workbench.text.steps import Tokenize as Tokenize
    from workbench.text.steps import char_cut as char_cut
    from workbench.text.steps import clean_english as clean_english
    from workbench.tokenizers.commands import with_commands as with_commands
    from workbench.tokenizers.layers import in_mode as in_mode
    from workbench.tokenizers.layers import with_steps as with_steps
    from workbench.tokenizers.loading import load as load
    from workbench.tokenizers.native import save as save
    from workbench.tokenizers.words import tokenize_label as tokenize_label
    from workbench.tokenizers.words import tokenize_sentence as tokenize_sentence
    from workbench.tokens import Encoder as Encoder
    from workbench.tokens import Piece as Piece
    from workbench.tokens import Ragged as Ragged
    from workbench.training.trainer import train as train

_HOMES = {
    "Builder": "subword.building.builder",
    "Encoder": "tokens",
    "Library": "library",
    "Piece": "tokens",
    "Ragged": "tokens",
    "Review": "analysis.review.result",
    "Step": "text.steps",
    "Thresholds": "analysis.review.request",
    "Tokenize": "text.steps",
    "Tokenizer": "subword.tokenizer",
    "WorkbenchError": "errors",
    "WorkbenchWarning": "errors",
    "adapt_model": "exports.model_folder.adapting",
    "batch_arrays": "batches.arrays",
    "batch_encode": "batches.arrays",
    "bits_per_byte": "running.model",
    "char_cut": "text.steps",
    "chat_arrays": "batches.arrays",
    "clean_english": "text.steps",
    "compare": "analysis.compare.comparison",
    "compare_splits": "analysis.compare.rows",
    "count_prompt": "analysis.prompts.counting",
    "diff": "analysis.compare.diff",
    "edit": "editing.edit",
    "explain": "explaining.explain",
    "export": "exports.exporting",
    "in_mode": "tokenizers.layers",
    "iter_batches": "batches.arrays",
    "load": "tokenizers.loading",
    "pack": "batches.shards.packing",
    "read_corpus": "text.corpus",
    "read_table": "text.corpus",
    "review": "analysis.review.reviewing",
    "save": "tokenizers.native",
    "save_batches": "batches.arrays",
    "save_conversations": "batches.arrays",
    "save_counts": "subword.building.corpus_counts",
    "scorecard": "analysis.compare.comparison",
    "surprise": "running.model",
    "sweep": "analysis.sizing.sweep",
    "tokenize_label": "tokenizers.words",
    "tokenize_sentence": "tokenizers.words",
    "train": "training.trainer",
    "vocabulary": "analysis.explore.catalogue",
    "with_commands": "tokenizers.commands",
    "with_steps": "tokenizers.layers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"workbench.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
