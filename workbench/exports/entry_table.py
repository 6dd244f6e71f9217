"""A CSV table of the entries and how often each is used."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.exports.draft import Draft, Request, check_entries, steps_left_out
from workbench.text.blocks import blocks_of
from workbench.text.tables.spreadsheet import csv_bytes, without_formulas

_FILE = "entries.csv"


def draft(request: Request) -> Draft:
    encoder = request.encoder
    meanings = [encoder.entry(i) for i in range(encoder.vocab_size)]
    counts = _counts(request)
    table = pd.DataFrame(
        {
            "id": range(encoder.vocab_size),
            "entry": encoder.token_strings,
            "text": [meaning.text for meaning in meanings],
            "kind": [meaning.kind for meaning in meanings],
            "count": counts or "",
        }
    )
    cells = without_formulas(table)["entry"].tolist()
    left_out = ["The rules that split text. The table is for reading, and no tokenizer loads it."]
    left_out += steps_left_out(encoder)
    if not counts:
        left_out.append("The counts, which this tokenizer does not record. Give a corpus for them.")
    if guarded := sum(a != b for a, b in zip(cells, encoder.token_strings, strict=True)):
        left_out.append(
            f"The exact spelling of entries that a spreadsheet would run as formulas "
            f"({guarded:,}). Each has an apostrophe in front."
        )

    def load(folder: Path) -> None:
        with (folder / _FILE).open(encoding="utf-8-sig", newline="") as file:
            check_entries(cells, [row["entry"] for row in csv.DictReader(file)])

    notes = [_whose_counts(request)] if counts else []
    files = {_FILE: csv_bytes(table)}
    return Draft(files, "Python's CSV reader", load, encoder, left_out, notes=notes)


def _whose_counts(request: Request) -> str:
    if request.texts is not None:
        return "The counts are each entry's uses in the corpus given, not in training."
    origin = request.encoder.origin
    named = f", {origin.corpus.name!r}" if origin.corpus and origin.corpus.name else ""
    if origin.parent:
        return (
            f"The counts are from before this vocabulary was edited: each entry's uses in the "
            f"training text{named}, and 0 for a new entry."
        )
    return f"The counts are each entry's uses in the training text{named}."


def _counts(request: Request) -> list[int]:
    """Uses in the corpus if there is one, and otherwise in training."""
    encoder = request.encoder
    if request.texts is None:
        return list(encoder.origin.counts)
    counts = np.zeros(encoder.vocab_size, np.int64)
    for block in blocks_of(request.texts):
        counts += np.bincount(encoder.encode_batch(block.texts).ids, minlength=len(counts))
    return list(counts.tolist())
