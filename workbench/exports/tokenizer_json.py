"""The tokenizers library's single file."""

from pathlib import Path

from tokenizers import Tokenizer

from workbench.exports.backend import backend_of
from workbench.exports.draft import Draft, Encode, Request

_FILE = "tokenizer.json"


def draft(request: Request) -> Draft:
    backend = backend_of(request)
    left_out = [
        *backend.left_out,
        "Which tokens pad and end, the length limit and any chat template. The huggingface "
        "format holds those.",
    ]
    if not backend.finds_specials:
        left_out.append(
            "How typed special tokens are read. Set encode_special_tokens = True after loading, "
            "as the check did."
        )

    def load(folder: Path) -> Encode:
        loaded = Tokenizer.from_file(str(folder / _FILE))
        loaded.encode_special_tokens = not backend.finds_specials
        return lambda text: list(loaded.encode(text, add_special_tokens=False).ids)

    files = {_FILE: backend.tokenizer.to_str().encode()}
    reader = "the tokenizers library"
    return Draft(files, reader, load, backend.reference, left_out, backend.unknown)
