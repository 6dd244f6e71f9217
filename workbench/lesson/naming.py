"""Opening the tokenizers that a lesson names. It may be a stranger's, so it never names a path."""

from workbench.errors import SettingError
from workbench.library import Library
from workbench.tokenizers import known_models
from workbench.tokenizers.loading import is_ready, known_model, load_named
from workbench.tokenizers.samples import SAMPLE_VOCABULARIES, sample_vocabulary
from workbench.tokens import Encoder


def needs_download(model: str) -> bool:
    known = known_model(bare := model.partition("@")[0])
    return not is_ready(known.source if known else bare)


def open_named(name: str, *, download: bool) -> tuple[str, Encoder]:
    """A tokenizer in the library, a sample or a known model, with the name that people know."""
    if name in SAMPLE_VOCABULARIES:
        return name, sample_vocabulary(name)
    if name in (library := Library()):
        return name, library.open(name)
    by_source = {model.loaded_as: model for model in known_models.KNOWN_MODELS.values()}
    if not (known := known_models.find(name) or by_source.get(name)):
        raise SettingError(
            f"{name!r:.80} is not a known model, a sample or a name in the library.",
            f"{known_models.suggestion(name)} A lesson cannot name a file: add it to the library.",
        )
    if not download and needs_download(known.loaded_as):
        raise SettingError(f"{known.title} is not on this computer.", "Add --download to fetch it.")
    return known.title, load_named(known.loaded_as)
