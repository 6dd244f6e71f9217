"""A BPE model as vocab.json and merges.txt."""

import json

from tokenizers import models

from workbench.exports.bare_model import BareModel
from workbench.exports.draft import Draft, Request, check_one_line_each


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
    return bare.draft(files, models.BPE.from_file)
