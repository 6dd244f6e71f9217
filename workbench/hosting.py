"""What the host of a classroom settles. The launcher passes it to the app in the environment."""

import ipaddress
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from workbench.errors import SettingError
from workbench.tokenizers import hub, known_models
from workbench.tokenizers.known_models import KNOWN_MODELS

CLASSROOM_VARIABLE = "WORKBENCH_CLASSROOM"
HOSTS_VARIABLE = "WORKBENCH_HOSTS"
MODELS_VARIABLE = "WORKBENCH_MODELS"
RUN_VARIABLE = "WORKBENCH_RUN_MODEL"
UPLOAD_MEGABYTES = 10
_AUTHORITY = re.compile(r"(?:([\w-]+(?:\.[\w-]+)*)\.?|\[([\da-f:.]+)\])(?::\d{1,5})?", re.ASCII)


def classroom_is_asked_for() -> bool:
    # Through a proxy that rewrites Host, anyone can send the very headers that the owner sends.
    if _listed(HOSTS_VARIABLE):
        return True
    return os.environ.get(CLASSROOM_VARIABLE, "").strip().lower() not in ("", "0", "false", "no")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def host_name(authority: str) -> str | None:
    """The name or address in `HOST[:PORT]`, in lower case. None if that is not its form."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2]) if found else None


def allowed_hosts() -> list[str]:
    """The names that the app answers to besides this computer's own, as browsers spell them."""
    return [_allowed_host(given) for given in _listed(HOSTS_VARIABLE)]


def _allowed_host(given: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(given))
    with suppress(ValueError):
        authority = urlsplit(given).netloc if "://" in given else given
        name, colon, rest = authority.partition(":")
        if found := host_name(name.encode("idna").decode() + colon + rest):
            return found
    raise SettingError(
        f"{given!r:.80} (from --allow-host or {HOSTS_VARIABLE}) is not a host name.",
        "Give each name in full, such as workbench.example.org.",
    )


def app_url(host: str, option: Callable[[str], Any]) -> str:
    """Where a browser finds the app on this host. `option` reads Streamlit's settings."""
    scheme = "https" if option("server.sslCertFile") else "http"
    host = f"[{host}]" if ":" in host else host
    path = option("server.baseUrlPath").strip("/")
    return f"{scheme}://{host}:{option('server.port')}" + (f"/{path}/" if path else "")


def allowed_models() -> dict[str, str]:
    """The models that visitors may open: each one's title, and the name that loads it."""
    if MODELS_VARIABLE not in os.environ:
        # A gated model would be fetched with the host's token, under terms that only they accepted.
        return {title: m.loaded_as for title, m in KNOWN_MODELS.items() if not m.gated}
    names = [name for name in _listed(MODELS_VARIABLE) if name != "none"]
    for name in names:
        if not hub.NAME.fullmatch(name):
            raise SettingError(
                f"A model on the host's list ({MODELS_VARIABLE} or --allow-model) is not a hub or "
                "tiktoken name.",
                "List names like openai-community/gpt2; files go in the library.",
            )
    return {_title(name): name for name in names}


def model_to_run() -> str | None:
    """The model that visitors may run. With two, each would keep unloading the other."""
    return os.environ.get(RUN_VARIABLE, "").strip() or None


def _title(name: str) -> str:
    if "/" in name:
        return next((title for title, model in KNOWN_MODELS.items() if model.source == name), name)
    # Links name the hub's own "gpt2" so.
    return known.title if name != "gpt2" and (known := known_models.find(name)) else name


def _listed(variable: str) -> list[str]:
    return os.environ.get(variable, "").replace(",", " ").split()
