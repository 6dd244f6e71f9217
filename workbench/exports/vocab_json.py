"""A BPE model as vocab.json and merges.txt."""

import json
from pathlib import Path

from tokenizers import Tokenizer, models

from workbench.adapters.bare_files import dress_as_gpt2, from_vocab_and_merges
from workbench.adapters.huggingface import HuggingFaceEncoder, HuggingFaceModel
from workbench.errors import VocabularyError
from workbench.exports.bare_model import BareModel
from workbench.exports.draft import Draft, Request, check_one_line_each
from workbench.tokens import Encoder


def draft(request: Request) -> Draft:
    bare = BareModel(request, "BPE", "vocab.json")
    merges = bare.model["merges"]
    merged = {part for pair in merges for part in pair}
    check_one_line_each([e if e in merged else "" for e in bare.entries], "vocab.json", " \n\r")
    lines = ["#version: 0.2", *map(" ".join, merges)]
    files = {
        "vocab.json": json.dumps(bare.model["vocab"], ensure_ascii=False).encode(),
        "merges.txt": "".join(f"{line}\n" for line in lines).encode(),
    }
    return bare.draft(files, models.BPE.from_file, "a tokenizer like GPT-2's", _read_as_usual)


def _read_as_usual(folder: Path) -> Encoder:
    ids, merges = models.BPE.read_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    try:
        return from_vocab_and_merges(ids, list(map(" ".join, merges)), "vocab.json")
    except VocabularyError:
        # We refuse to guess at one that is not byte-level. Other readers take it as GPT-2's.
        tokenizer = Tokenizer(models.BPE(ids, [pair for pair in merges if "".join(pair) in ids]))
        dress_as_gpt2(tokenizer)
        return HuggingFaceEncoder(HuggingFaceModel(tokenizer.to_str()))
