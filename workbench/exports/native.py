"""The workbench's own file, which leaves nothing out."""

from pathlib import Path

from workbench.catalog import native
from workbench.exports.draft import Draft, Loaded, Request, check_entries

_FILE = "vocabulary.json"


def draft(request: Request) -> Draft:
    def load(folder: Path) -> Loaded:
        loaded = native.loads((folder / _FILE).read_bytes(), _FILE)
        check_entries(request.encoder.token_strings, loaded.token_strings)
        return Loaded.of(loaded)

    return Draft({_FILE: native.dumps(request.encoder)}, "the workbench", load, request.encoder)
