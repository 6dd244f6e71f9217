import os
import sys
from contextlib import suppress

# `python -m` puts the working folder first on the import path, where a user's random.py would
# stand in for Python's own.
with suppress(OSError):
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():  # noqa: PTH109
        del sys.path[0]

from workbench.cli import main

main()
