"""A WordPiece model as vocab.txt: one entry a line, the line's index being its id."""

from tokenizers import models

from workbench.exports.bare_model import BareModel
from workbench.exports.draft import Draft, Request, check_one_line_each


def draft(request: Request) -> Draft:
    bare = BareModel(request, "WordPiece", "vocab.txt")
    check_one_line_each(bare.entries, "vocab.txt", "\n\r")
    content = "".join(f"{entry}\n" for entry in bare.entries).encode()
    return bare.draft({"vocab.txt": content}, models.WordPiece.from_file)
