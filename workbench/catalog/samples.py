"""Vocabularies of the sample corpora. They ship ready made, so no page waits for a compiler.

`python -m workbench.catalog.samples` trains them again, and a test checks that they are current.
"""

import json
from functools import cache
from itertools import islice
from pathlib import Path

from workbench.catalog.loading import load
from workbench.tokens import Encoder

_FOLDER = Path(__file__).with_name("sample_vocabularies")
# Each vocabulary's sample corpus and size.
_RECIPES = {"Sample: English": ("english", 2050), "Sample: 12 languages": ("parallel", 3100)}
CHAT_SAMPLE = "Sample: Chat"
SAMPLE_VOCABULARIES = (*_RECIPES, CHAT_SAMPLE)
_CHAT_SIZE = 2650
# ChatML, with tools and the calls to them.
_CHAT_TEMPLATE = (
    "{% if tools %}\n"
    "<|im_start|>system\n"
    "Tools: {{ tools | tojson }}<|im_end|>\n"
    "{% endif %}\n"
    "{% for message in messages %}\n"
    "<|im_start|>{{ message.role }}\n"
    "{{ message.content }}"
    "{% for call in message.tool_calls %}{{ (call.function or call) | tojson }}"
    "{% endfor %}<|im_end|>\n"
    "{% endfor %}\n"
    "{% if add_generation_prompt %}\n"
    "<|im_start|>assistant\n"
    "{% endif %}\n"
)


@cache
def sample_vocabulary(name: str) -> Encoder:
    return load(_path(name))


def example_size() -> int:
    """The size that the worked examples ask for."""
    return _RECIPES[SAMPLE_VOCABULARIES[0]][1]


def train_sample_vocabulary(name: str) -> Encoder:
    from workbench.catalog.training import train
    from workbench.text.samples import SAMPLES, sample_conversations

    if name == CHAT_SAMPLE:
        rows = map(json.loads, sample_conversations().read_bytes().splitlines())
        said = [f"{m['role']}\n{m['content']}" for row in rows for m in row["messages"]]
        texts = [*said, *SAMPLES["parallel"].corpus(), *islice(SAMPLES["english"].corpus(), 40)]
        options = {"scheme": "unicode", "end_token": "<|im_end|>", "chat_template": _CHAT_TEMPLATE}
        return train(texts, _CHAT_SIZE, corpus_name="Sample chats and prose", **options)
    key, size = _RECIPES[name]
    return train(SAMPLES[key].corpus(), size, hold_out=0.05, corpus_name=SAMPLES[key].title)


def _path(name: str) -> Path:
    return _FOLDER / ("chat.json" if name == CHAT_SAMPLE else f"{_RECIPES[name][0]}.json")


if __name__ == "__main__":
    from workbench.catalog.saving import save

    for sample in SAMPLE_VOCABULARIES:
        save(train_sample_vocabulary(sample), _path(sample))
