"""A WordPiece model as vocab.txt: one entry a line, the line's index being its id."""

from pathlib import Path

from tokenizers import models

from workbench.adapters.bare_files import from_wordpiece_list
from workbench.exports.bare_model import BareModel
from workbench.exports.draft import Draft, Request, check_one_line_each
from workbench.tokens import Encoder

_FILE = "vocab.txt"


def draft(request: Request) -> Draft:
    bare = BareModel(request, "WordPiece", "vocab.txt")
    check_one_line_each(bare.entries, "vocab.txt", "\n\r")
    content = "".join(f"{entry}\n" for entry in bare.entries).encode()
    # The file does not say, so every reader of it has to be told.
    lowercase = _lowercases(request)

    def read_as_usual(folder: Path) -> Encoder:
        lines = (folder / _FILE).read_bytes().decode().split("\n")[:-1]
        return from_wordpiece_list(lines, _FILE, lowercase)

    reader = f"a tokenizer like BERT's, set to {'lower-case' if lowercase else 'keep case'},"
    return bare.draft({_FILE: content}, models.WordPiece.from_file, reader, read_as_usual)


def _lowercases(request: Request) -> bool:
    letters = [e for e in request.base.token_strings if len(e) == 1 and e.islower()]
    text = " ".join(letters[:10])
    return bool(text) and request.encoder.encode(text.upper()) == request.encoder.encode(text)
