"""What differs between the algorithms, for the faces that offer them and for the size sweep."""

from collections.abc import Mapping
from typing import Any, NamedTuple

THRESHOLDS = ("minimum_threshold", "maximum_threshold")
CAPS = ("maximum_subtoken_length", "maximum_digits")


class Traits(NamedTuple):
    summary: str
    # The options of `train` that it takes and some other algorithm refuses.
    own_options: tuple[str, ...] = ()


TRAITS = {
    "subword": Traits(
        "tensor2tensor's: frequent parts of words. Loses nothing.", THRESHOLDS + CAPS
    ),
    "compact": Traits("Parts of words, at exactly your size. Loses nothing.", CAPS),
    "phrase": Traits("As compact, with entries that span words. Loses nothing.", CAPS),
    "bpe": Traits("GPT-2's: merges frequent pairs of bytes. Loses nothing."),
    "wordpiece": Traits("BERT's: parts of words. Loses spacing and unseen characters."),
    "unigram": Traits("T5's: takes the likeliest cut. Loses unseen characters."),
    "word": Traits("The most frequent whole words. All others are unknown."),
    "char": Traits("One token a character. Loses spaces and unseen characters."),
}


def options_for(algorithm: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, less those that belong only to other algorithms."""
    foreign = {*THRESHOLDS, *CAPS}.difference(TRAITS[algorithm].own_options)
    return {name: value for name, value in options.items() if name not in foreign}
