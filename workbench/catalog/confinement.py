"""An uploaded model's settings, without any that could make transformers open another file.

Settings become a tokenizer class's arguments, and many classes take a path under a name of their
own. So text is let through only under the names known to be harmless.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from workbench.errors import VocabularyError, notify

_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "config.json")
_OF_A_MODEL = ("model_type", "tokenizer_class", "auto_map", "do_lower_case")
_HARMLESS = re.compile(
    r"\w+_tokens?|added_tokens_decoder|chat_template|(padding|truncation)_side|model_input_names"
    r"|tokenizer_class|processor_class|model_type|auto_map|backend|errors|(src|tgt)_lang"
)
# Even a number is unsafe in these, since `open` takes it for a file that is already open.
_LOCATION = re.compile(r"file|path|dir|folder|vocab|merges|spm|dict", re.IGNORECASE)
_CLASS = re.compile(r"\w*(Tokenizer(Fast)?|Backend)")
_confining = ContextVar("confining", default=False)


@contextmanager
def confining() -> Iterator[None]:
    """Treat the models that this thread opens from bytes as a stranger's."""
    token = _confining.set(True)
    try:
        yield
    finally:
        _confining.reset(token)


def confined(name: str, content: bytes) -> bytes:
    if name not in _SETTINGS or not _confining.get():
        return content
    try:
        settings = dict(json.loads(content))
    except (ValueError, TypeError, RecursionError):
        raise VocabularyError(
            f"{name!r} is not a JSON object.", "Upload the model's own."
        ) from None
    if name == "config.json":
        settings = {key: settings[key] for key in _OF_A_MODEL if key in settings}
    if (named := settings.get("tokenizer_class")) and not _CLASS.fullmatch(str(named)):
        raise VocabularyError(f"{name!r} names no tokenizer class.", "Upload tokenizer.json alone.")
    kept = {key: value for key, value in settings.items() if _is_safe(str(key), value)}
    if left := [str(key) for key, value in settings.items() if value and key not in kept]:
        notify(
            "A classroom does not follow settings that could name a file, so these in "
            f"{name!r} were left out: {', '.join(left):.200}."
        )
    return json.dumps(kept).encode()


def _is_safe(key: str, value: object) -> bool:
    if _LOCATION.search(key):
        return False
    return bool(_HARMLESS.fullmatch(key)) or value is None or isinstance(value, int | float)
