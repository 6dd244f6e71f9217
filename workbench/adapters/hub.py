"""Finding a model's tokenizer files: in the cache first, and on the Hugging Face hub otherwise."""

import re
from pathlib import Path
from typing import Any

from workbench.adapters import deadline
from workbench.errors import HubError, first_line

POPULAR = {
    "GPT-2": "openai-community/gpt2",
    "RoBERTa": "FacebookAI/roberta-base",
    "DistilBERT": "distilbert/distilbert-base-uncased",
    "Multilingual BERT": "google-bert/bert-base-multilingual-cased",
    "XLM-R": "FacebookAI/xlm-roberta-base",
    "T5": "google-t5/t5-small",
    "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
NAME = re.compile(r"(?P<name>\w[\w.-]*(/\w[\w.-]*)?)(@(?P<revision>\w[\w./-]*))?", re.ASCII)
CONFIGS = ("tokenizer_config.json", "config.json")
VOCABULARY_FILE = re.compile(r"tokenizer\.json|vocab\.(txt|json)|[\w.-]+\.(model|spm|tiktoken)")
SETTINGS_FILE = re.compile(
    r"(config|tokenizer_config|special_tokens_map|added_tokens|chat_template)\.(json|jinja)"
    r"|merges\.txt"
)
_DOWNLOAD_SECONDS = 300


def cached_snapshot(name: str, revision: str | None = None) -> Path | None:
    """The model's folder in the cache, named after its commit, if it holds a tokenizer."""
    from huggingface_hub import try_to_load_from_cache

    for known in (*CONFIGS, "tokenizer.json"):
        try:
            path = try_to_load_from_cache(name, known, revision=revision)
        except ValueError:
            return None
        if isinstance(path, str) and vocabulary_files(Path(path).parent):
            return Path(path).parent
    return None


def vocabulary_files(folder: Path) -> list[Path]:
    """The files that could hold a vocabulary, with tokenizer.json first."""
    found = [path for path in sorted(folder.glob("*")) if VOCABULARY_FILE.fullmatch(path.name)]
    return sorted(found, key=lambda path: path.name != "tokenizer.json")


def snapshot(name: str, revision: str | None = None) -> Path:
    if folder := cached_snapshot(name, revision):
        return folder
    from huggingface_hub import model_info

    try:
        info = deadline.within(
            deadline.CONTACT_SECONDS, lambda: model_info(name, revision=revision)
        )
        listed = [file.rfilename for file in info.siblings or ()]
        vocabularies = sorted(
            filter(VOCABULARY_FILE.fullmatch, listed), key="tokenizer.json".__ne__
        )
        # Settings come first, so that a download that is cut off never looks whole in the cache.
        wanted = [*filter(SETTINGS_FILE.fullmatch, listed), *vocabularies]
        if vocabularies:
            return deadline.within(_DOWNLOAD_SECONDS, lambda: _download(name, revision, wanted))
    except Exception as error:
        raise HubError(_explain(error, name, revision)) from None
    raise HubError(f"The model {name!r} has no tokenizer files. Name the model it is based on.")


def _download(name: str, revision: str | None, files: list[str]) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

    paths = [hf_hub_download(name, file, revision=revision, tqdm_class=Silent) for file in files]
    return Path(paths[-1]).parent


def _explain(error: Exception, name: str, revision: str | None) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return (
            f"The model {name!r} is gated. Accept its terms on huggingface.co, then sign in with "
            "`hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return f"The model {name!r} has no revision {revision!r}. Give a branch, tag or commit."
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
        return (
            f"There is no file named {name!r}, and the Hugging Face hub offers no such model. "
            "Check the spelling; for a private model, set HF_TOKEN."
        )
    if isinstance(error, OSError) and error.filename:
        return (
            f"Cannot keep {name!r} in the Hugging Face cache: {error.strerror}. "
            "Set HF_HOME to a writable folder that has room."
        )
    cause = "no answer in time" if isinstance(error, TimeoutError) else first_line(error)
    return (
        f"The Hugging Face hub cannot be reached ({cause}), and {name!r} is not in "
        "the cache. Check the network, or give a local file or folder."
    )
