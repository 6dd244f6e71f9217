"""What the host of a classroom settles. The launcher passes it to the app in the environment."""

import ipaddress
import os

from workbench.adapters import hub
from workbench.errors import SettingError

CLASSROOM_VARIABLE = "WORKBENCH_CLASSROOM"
MODELS_VARIABLE = "WORKBENCH_MODELS"
UPLOAD_MEGABYTES = 10


def classroom_is_asked_for() -> bool:
    return os.environ.get(CLASSROOM_VARIABLE, "").strip().lower() not in ("", "0", "false", "no")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def allowed_models() -> dict[str, str]:
    """The hub models and tiktoken encodings that visitors may open, by their titles."""
    listed = os.environ.get(MODELS_VARIABLE)
    if listed is None:
        return dict(hub.POPULAR)
    titles = {name: title for title, name in hub.POPULAR.items()}
    names = [name for name in listed.replace(",", " ").split() if name != "none"]
    for name in names:
        if not hub.NAME.fullmatch(name):
            raise SettingError(
                f"A model on the host's list ({MODELS_VARIABLE} or --allow-model) is not a hub or "
                "tiktoken name. List names like openai-community/gpt2; files go in the library."
            )
    return {titles.get(name, name): name for name in names}
