"""`workbench` with no command: serve the app on this machine."""

import errno
import socket
import threading
import time
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from workbench.cli.options import LibraryOption, use_library
from workbench.cli.server_settings import ADDRESS, SETTINGS
from workbench.cli.terminal import say
from workbench.errors import SettingError

_SCRIPT = Path(__file__).parents[1] / "ui" / "entry" / "streamlit_app.py"
_USUAL_PORTS = range(8501, 8601)


def launch(
    context: Context,
    port: Annotated[
        int | None,
        Option(metavar="N", min=1, max=65535, help="If left out, the first free port from 8501."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False,
    library: LibraryOption = None,
) -> None:
    """Train, inspect and judge tokenizers. With no command, start the app."""
    use_library(library)
    if context.invoked_subcommand is None:
        _serve(_free_port(port), no_browser)


def _serve(port: int, no_browser: bool) -> None:
    from workbench.library import Library

    library = Library()
    # Listing it refuses a folder that cannot be used, here rather than on every page.
    library.names()
    arguments = ["run", str(_SCRIPT), f"--server.port={port}"]
    if no_browser:
        arguments.append("--server.headless=true")
    for name, setting in SETTINGS.items():
        if isinstance(setting, bool):
            # Some of Streamlit's switches are strings, which it checks only on the first visit.
            setting = str(setting).lower()
        values = setting if isinstance(setting, list) else [setting]
        arguments += [f"--{name}={value}" for value in values]

    from streamlit.web import cli

    threading.Thread(target=_announce, args=(port, library.folder), daemon=True).start()
    cli.main(arguments, prog_name="streamlit")


def _announce(port: int, library: Path) -> None:
    while True:
        with socket.socket() as probe:
            if probe.connect_ex((ADDRESS, port)) == 0:
                break
        time.sleep(0.05)
    say(f"Tokenizer Workbench is at http://{ADDRESS}:{port} (Ctrl-C stops it).")
    say(f"Vocabularies are kept in {library}")


def _free_port(wanted: int | None) -> int:
    for port in _USUAL_PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((ADDRESS, port)).close()
        except OSError as error:
            busy = error.errno == errno.EADDRINUSE
            fault = "is in use by another program" if busy else "is not open to this user"
        else:
            return port
    raise SettingError(f"Port {port} {fault}. Choose another with --port.")
