"""Every scheme, by name. To add one, write a subclass of `Scheme` and list it here."""

from workbench.errors import SettingError
from workbench.subword.schemes.scheme import Scheme
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.subword.schemes.unicode import UNICODE

SCHEMES: dict[str, Scheme] = {scheme.name: scheme for scheme in (TENSOR2TENSOR, UNICODE)}


def scheme_named(name: str) -> Scheme:
    if not isinstance(name, str) or name not in SCHEMES:
        raise SettingError(f"There is no scheme {name!r}.", f"Choose from: {', '.join(SCHEMES)}.")
    return SCHEMES[name]
