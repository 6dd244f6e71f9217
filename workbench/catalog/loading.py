"""From a file to an Encoder. The content tells the format; the extension never does."""

import re
from pathlib import Path

from workbench.catalog import native
from workbench.files import PathLike, read_file
from workbench.origin import Origin
from workbench.subword import vocab_file
from workbench.subword.tokenizer import Tokenizer
from workbench.tokens import Encoder

_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]')


def load(path_or_hub_name: PathLike) -> Encoder:
    return load_bytes(read_file(path_or_hub_name), Path(path_or_hub_name).name)


def load_bytes(content: bytes, name: str) -> Encoder:
    if _JSON_OBJECT.match(content):
        return native.loads(content, name)
    return Tokenizer(vocab_file.parse_entries(content, name), origin=Origin(source=name))
