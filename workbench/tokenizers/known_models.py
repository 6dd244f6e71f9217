"""The known models, and finding one by the name that people use for it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from workbench.errors import SettingError


@dataclass(frozen=True)
class KnownModel:
    # Links name a model by its title, so a title never changes.
    title: str
    # A hub name, a tiktoken encoding, or a file of an installed package as PACKAGE:PATH.
    source: str
    size: int
    year: int
    # In tokens. None if the model has no fixed limit.
    context: int | None
    # Other models with this very tokenizer, between commas.
    also: str = ""
    gated: bool = False
    # The title of an open model on the hub that gives ordinary text the same ids.
    twin: str = ""

    @property
    def names(self) -> list[str]:
        return [self.title, *filter(None, self.also.split(", "))]

    @property
    def is_installed(self) -> bool:
        return ":" in self.source

    @property
    def loaded_as(self) -> str:
        """The name for a command. A hub name is the best, since a revision can pin it."""
        return self.source if "/" in self.source and not self.is_installed else self.title


def _openai(title: str, year: int, context: int, also: str = "") -> KnownModel:
    return KnownModel(title, "o200k_base", 200_019, year, context, also, twin="gpt-oss")


def _llama_3(title: str, repository: str, context: int) -> KnownModel:
    source = f"meta-llama/{repository}-Instruct"
    return KnownModel(title, source, 128_256, 2024, context, gated=True, twin="SmolLM3")


MISTRAL, MISTRAL_2023 = "Mistral", "Mistral 7B v0.1"
_MISTRAL_DATA = "mistral_common:data/"
# A family has a new row wherever its vocabulary, special tokens or template changed.
_ROWS = (
    KnownModel(
        MISTRAL,
        f"{_MISTRAL_DATA}tekken_240718.json",
        131_072,
        2024,
        131_072,
        "Mistral NeMo, Tekken",
    ),
    KnownModel(
        MISTRAL_2023, f"{_MISTRAL_DATA}tokenizer.model.v1", 32_000, 2023, 32_768, "Mistral 7B"
    ),
    KnownModel(
        "Mistral 7B v0.3",
        f"{_MISTRAL_DATA}mistral_instruct_tokenizer_240323.model.v3",
        32_768,
        2024,
        32_768,
    ),
    KnownModel("Mistral Small 4", "mistralai/Mistral-Small-4-119B-2603", 131_072, 2026, 262_144),
    _openai("GPT-5", 2025, 400_000, "GPT-5 mini, GPT-5 nano, GPT-5.1, GPT-5.2"),
    _openai("GPT-4.1", 2025, 1_047_576, "GPT-4.1 mini, GPT-4.1 nano"),
    _openai("GPT-4o", 2024, 128_000, "GPT-4o mini"),
    _openai("o3", 2025, 200_000, "o1, o3-mini, o4-mini"),
    KnownModel(
        "gpt-oss", "openai/gpt-oss-20b", 200_019, 2025, 131_072, "gpt-oss-20b, gpt-oss-120b"
    ),
    KnownModel("GPT-4", "cl100k_base", 100_277, 2023, 8192),
    KnownModel("GPT-4 Turbo", "cl100k_base", 100_277, 2023, 128_000),
    KnownModel("GPT-3.5", "cl100k_base", 100_277, 2022, 16_385, "GPT-3.5 Turbo"),
    KnownModel(
        "Llama 4",
        "meta-llama/Llama-4-Scout-17B-16E-Instruct",
        202_048,
        2025,
        10_485_760,
        gated=True,
    ),
    _llama_3("Llama 3.3", "Llama-3.3-70B", 131_072),
    _llama_3("Llama 3.2", "Llama-3.2-3B", 131_072),
    _llama_3("Llama 3.1", "Llama-3.1-8B", 131_072),
    _llama_3("Llama 3", "Meta-Llama-3-8B", 8192),
    KnownModel(
        "Llama 2", "meta-llama/Llama-2-7b-chat-hf", 32_000, 2023, 4096, gated=True, twin="TinyLlama"
    ),
    KnownModel("TinyLlama", "TinyLlama/TinyLlama-1.1B-Chat-v1.0", 32_000, 2023, 2048),
    KnownModel("Qwen 3.6", "Qwen/Qwen3.6-35B-A3B", 248_070, 2026, 262_144),
    KnownModel("Qwen 3.5", "Qwen/Qwen3.5-27B", 248_070, 2026, 262_144),
    KnownModel("Qwen 3", "Qwen/Qwen3-8B", 151_669, 2025, 131_072),
    KnownModel("Qwen 2.5", "Qwen/Qwen2.5-7B-Instruct", 151_665, 2024, 131_072),
    KnownModel("Qwen 2", "Qwen/Qwen2-7B-Instruct", 151_646, 2024, 131_072),
    KnownModel("DeepSeek V4", "deepseek-ai/DeepSeek-V4-Flash-0731", 129_280, 2026, 1_048_576),
    KnownModel("DeepSeek R1", "deepseek-ai/DeepSeek-R1", 128_815, 2025, 131_072),
    KnownModel("DeepSeek V3", "deepseek-ai/DeepSeek-V3", 128_815, 2024, 131_072),
    KnownModel("Gemma 4", "google/gemma-4-E2B-it", 262_144, 2026, 131_072),
    KnownModel("Gemma 3", "google/gemma-3-4b-it", 262_145, 2025, 131_072, gated=True),
    KnownModel("Gemma 2", "google/gemma-2-9b-it", 256_000, 2024, 8192, gated=True),
    KnownModel("Kimi K2", "moonshotai/Kimi-K2-Instruct-0905", 163_840, 2025, 262_144),
    KnownModel("GLM-5", "zai-org/GLM-5.1", 154_856, 2026, 202_752, "GLM-5.1"),
    KnownModel("GLM-4.5", "zai-org/GLM-4.5", 151_365, 2025, 131_072),
    KnownModel("Phi-4 mini", "microsoft/Phi-4-mini-instruct", 200_029, 2025, 131_072),
    KnownModel("Phi-4", "microsoft/phi-4", 100_352, 2024, 16_384),
    KnownModel("Phi-3 mini", "microsoft/Phi-3-mini-4k-instruct", 32_011, 2024, 4096),
    KnownModel("SmolLM3", "HuggingFaceTB/SmolLM3-3B", 128_256, 2025, 65_536),
    KnownModel("SmolLM2", "HuggingFaceTB/SmolLM2-135M-Instruct", 49_152, 2024, 8192),
    KnownModel("ModernBERT", "answerdotai/ModernBERT-base", 50_368, 2024, 8192),
    KnownModel("GPT-2", "openai-community/gpt2", 50_257, 2019, 1024),
    KnownModel("BERT", "google-bert/bert-base-uncased", 30_522, 2018, 512),
    KnownModel("RoBERTa", "FacebookAI/roberta-base", 50_265, 2019, 512),
    KnownModel("DistilBERT", "distilbert/distilbert-base-uncased", 30_522, 2019, 512),
    KnownModel(
        "Multilingual BERT", "google-bert/bert-base-multilingual-cased", 119_547, 2018, 512, "mBERT"
    ),
    KnownModel("XLM-R", "FacebookAI/xlm-roberta-base", 250_002, 2019, 512, "XLM-RoBERTa"),
    KnownModel("T5", "google-t5/t5-small", 32_100, 2019, 512),
    KnownModel("ByT5", "google/byt5-small", 384, 2021, None),
)
KNOWN_MODELS = {model.title: model for model in _ROWS}
_UNPUBLISHED = re.compile(r"(?:anthropic/?|google/?)?(claude|gemini)[^/]*")
# The one that Inspect offers to download, and that the lesson then runs.
SMALL_MODEL = KNOWN_MODELS["SmolLM2"].source


def folded(name: str) -> str:
    """Without case, spaces and punctuation.

    A slash stays, since it makes a path or a hub name. So does a colon: Ollama's "mistral:7b" is
    not the model that its maker calls Mistral 7B.
    """
    return re.sub(r"[\s._-]", "", name).casefold()


_BY_NAME = {folded(name): model for model in _ROWS for name in model.names}


def find(name: str) -> KnownModel | None:
    """Only a listed name counts: "DeepSeek R1 8B" has Llama's vocabulary, not DeepSeek R1's."""
    if found := _UNPUBLISHED.fullmatch(folded(name)):
        raise SettingError(
            f"{found[1].capitalize()}'s tokenizer is not published, and no other gives its counts.",
            "Count tokens with its maker's API.",
        )
    return _BY_NAME.get(folded(name))


def containing(part: str) -> list[KnownModel]:
    return [m for m in _ROWS if any(folded(part) in folded(name) for name in [*m.names, m.source])]


def nearest(name: str) -> list[str]:
    """Up to four titles: those that start with the name, that it starts with, or that are close."""
    key = folded(name.rpartition("/")[2])
    longer = [each for each in _BY_NAME if key and each.startswith(key)]
    shorter = sorted(filter(key.startswith, _BY_NAME), key=len, reverse=True)
    keys = [*longer, *shorter, *get_close_matches(key, _BY_NAME, cutoff=0.7)]
    return list(dict.fromkeys(_BY_NAME[each].title for each in keys))[:4]


def suggestion(name: str) -> str:
    """A sentence for an error about a name that is not known."""
    if near := nearest(name):
        return f"The nearest known models are {', '.join(map(repr, near))}."
    return "`workbench models` lists the known models."
