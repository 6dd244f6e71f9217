"""`workbench` with no command: serve the app, to this machine or to a classroom."""

import errno
import os
import runpy
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from workbench import hosting
from workbench.cli.options import LibraryOption, use_library
from workbench.cli.terminal import progress_bar, say
from workbench.errors import SettingError

ADDRESS = "127.0.0.1"

# There is no server.allowedHosts, which covers one socket: our own guard covers every route.
SETTINGS: dict[str, str | int] = {
    "server.address": ADDRESS,
    # In megabytes. The pages apply the limit of workbench/limits.py within it.
    "server.maxUploadSize": 2000,
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    # Without it, Streamlit's welcome would look up this computer's public address.
    "browser.serverAddress": ADDRESS,
    "browser.gatherUsageStats": False,
    "logger.hideWelcomeMessage": True,
    # Kept choices are put back over their controls' defaults on purpose.
    "global.disableWidgetStateDuplicationWarning": True,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "runner.magicEnabled": False,
    # A full garbage collection after every keystroke would delay the next.
    "runner.postScriptGC": False,
    "theme.light.primaryColor": "#3d56d6",
    "theme.light.backgroundColor": "#ffffff",
    "theme.light.secondaryBackgroundColor": "#f3f5f9",
    "theme.light.textColor": "#1d2330",
    "theme.dark.primaryColor": "#6379ee",
    "theme.dark.backgroundColor": "#12151c",
    "theme.dark.secondaryBackgroundColor": "#1f2430",
    "theme.dark.textColor": "#e7eaf1",
}


_SCRIPT = Path(__file__).parents[1] / "ui" / "server" / "entry" / "streamlit_app.py"
_USUAL_PORTS = range(8501, 8601)
_PORT_FAULTS = (errno.EADDRINUSE, errno.EACCES)
# Each with the address by which this machine reaches it.
_EVERY_INTERFACE = {"0.0.0.0": ADDRESS, "::": "::1"}


def launch(
    context: Context,
    port: Annotated[
        int | None,
        Option(metavar="N", min=1, max=65535, help="If left out, the first free port from 8501."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False,
    library: LibraryOption = None,
    classroom: Annotated[
        bool, Option("--classroom", help="Keep visitors from your files and from each other.")
    ] = False,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="Where to listen. Any address but 127.0.0.1 implies --classroom.",
        ),
    ] = ADDRESS,
    allow_model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A known model, hub model or tiktoken encoding that visitors may open, or `none`. "
            "Repeat it. If left out, the known models that are not gated.",
        ),
    ] = None,
    run_model: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="The causal model that visitors may run, as a hub name or a folder. It is "
            "downloaded now. If left out, they run none.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Another name to answer to, such as a proxy's. Repeat it. Implies --classroom.",
        ),
    ] = None,
) -> None:
    """Train, inspect and judge tokenizers. With no command, start the app."""
    use_library(library)
    if context.invoked_subcommand is None:
        if classroom or not hosting.is_loopback(host):
            os.environ[hosting.CLASSROOM_VARIABLE] = "1"
        if allow_model:
            os.environ[hosting.MODELS_VARIABLE] = ",".join(
                name.replace(" ", "-") for name in allow_model
            )
        if allow_host:
            if not all(name.replace(",", " ").strip() for name in allow_host):
                raise SettingError("--allow-host is empty.", "Give it the name that visitors type.")
            os.environ[hosting.HOSTS_VARIABLE] = ",".join(allow_host)
        if run_model:
            os.environ[hosting.RUN_VARIABLE] = run_model
        # These refuse a bad name now, rather than on a visitor's page.
        hosting.allowed_models()
        hosting.allowed_hosts()
        if model := hosting.model_to_run():
            _fetch(model)
        _serve(host, _free_port(host, port), no_browser)


def _fetch(model: str) -> None:
    from workbench.running.model import open_model

    say(f"Getting {model} ready for visitors to run.")
    # Running it once refuses a bad model here, and saves the first visitor the wait.
    with progress_bar() as progress:
        open_model(model, progress).score([[0]], progress=progress)


def _serve(host: str, port: int, no_browser: bool) -> None:
    from workbench.library import Library

    library = Library()
    # Listing it refuses a folder that cannot be used, here rather than on every page.
    library.names()
    arguments = ["run", str(_SCRIPT), f"--server.port={port}"]
    if no_browser:
        arguments.append("--server.headless=true")
    local = _EVERY_INTERFACE.get(host, host)
    settings = SETTINGS | {"server.address": host, "browser.serverAddress": local}
    if hosting.classroom_is_asked_for():
        settings["server.maxUploadSize"] = str(hosting.UPLOAD_MEGABYTES)
    for name, setting in settings.items():
        # Some of Streamlit's switches are strings, which it checks only on the first visit.
        arguments.append(f"--{name}={str(setting).lower()}")

    from streamlit import get_option

    announced = (host, port, library.folder, get_option)
    threading.Thread(target=_announce, args=announced, daemon=True).start()
    # The server shuts down on either signal, and then passes it on to these.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    # Closing the terminal is a way to stop it too, unless it was started with nohup.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    # This is `python -m streamlit`, which is public, unlike the function behind it.
    sys.argv = ["streamlit", *arguments]
    runpy.run_module("streamlit", run_name="__main__")


def _announce(host: str, port: int, library: Path, get_option: Callable[[str], Any]) -> None:
    while True:
        with socket.socket(_family(host)) as probe:
            if probe.connect_ex((_EVERY_INTERFACE.get(host, host), port)) == 0:
                break
        time.sleep(0.05)
    name = socket.gethostname() if host in _EVERY_INTERFACE else host
    say(f"Tokenizer Workbench is at {hosting.app_url(name, get_option)} (Ctrl-C stops it).")
    if others := hosting.allowed_hosts():
        say(f"It also answers to {', '.join(others)}.")
    if hosting.classroom_is_asked_for():
        say(f"This is a classroom. Visitors can read, but not change, the library in {library}")
        say(f"Models that they may open: {', '.join(hosting.allowed_models()) or 'none'}.")
    else:
        say(f"Tokenizers are saved in {library}")


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _free_port(host: str, wanted: int | None) -> int:
    if not host.strip():
        raise SettingError("The host is empty.", "Give --host an address, or 0.0.0.0 for all.")
    for port in _USUAL_PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((host, port), family=_family(host)).close()
        except (OSError, TypeError) as error:
            if not isinstance(error, OSError) or error.errno not in _PORT_FAULTS:
                raise SettingError(
                    f"{host!r} is not an address of this computer.",
                    "Give --host one that is, without a port, or 0.0.0.0 for all.",
                ) from None
            busy = error.errno == errno.EADDRINUSE
            fault = "is in use by another program" if busy else "is not open to this user"
        else:
            return port
    raise SettingError(f"Port {port} {fault}.", "Choose another with --port.")
