"""What people train a vocabulary for, each with the options of `train` that suit it."""

from typing import Any, NamedTuple


class Goal(NamedTuple):
    description: str
    options: dict[str, Any]


# The form opens on the first, which is why that one has only the form's defaults.
GOALS = {
    "A classifier": Goal(
        "Few tokens in any script, with a pad token and an end token after each text.",
        {"algorithm": "compact", "scheme": "unicode"},
    ),
    "A language model": Goal(
        "Few tokens in any script, with ChatML, spare ids and at most three digits in an entry. "
        "It loads in transformers.",
        {
            "algorithm": "compact",
            "scheme": "unicode",
            "chat_template": "chatml",
            "add_around": "none",
            "spare_ids": 8,
            "maximum_digits": 3,
        },
    ),
    "A model for llama.cpp or tiktoken": Goal(
        "Byte-level BPE with GPT-4o's pattern and ChatML, which those two and transformers load. "
        "For Hindi or Thai in llama.cpp, choose cl100k's pattern.",
        {
            "algorithm": "bpe",
            "pattern": "o200k_base",
            "chat_template": "chatml",
            "add_around": "none",
            "spare_ids": 8,
        },
    ),
    "Identical to tensor2tensor": Goal(
        "The entries and ids that its SubwordTextEncoder gives for the whole corpus.",
        {
            "algorithm": "subword",
            "scheme": "tensor2tensor",
            "maximum_threshold": 1000,
            "hold_out": 0,
        },
    ),
}
