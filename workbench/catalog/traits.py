"""What differs between the algorithms, for the faces that offer them and for the size sweep."""

from collections.abc import Mapping
from typing import Any, NamedTuple

THRESHOLDS = ("minimum_threshold", "maximum_threshold")
CAPS = ("maximum_subtoken_length", "maximum_digits")


class Traits(NamedTuple):
    summary: str
    # The options of `train` that it takes and some other algorithm refuses.
    own_options: tuple[str, ...] = ()


# The first is the app's default.
TRAITS = {
    "compact": Traits("Parts of words, at exactly your size. Loses nothing.", CAPS),
    "subword": Traits("Identical to tensor2tensor. Loses nothing.", THRESHOLDS + CAPS),
    "phrase": Traits(
        "As compact, with entries that span words: the fewest tokens.", (*CAPS, "maximum_words")
    ),
    "bpe": Traits("GPT-2's: merges frequent pairs of bytes. Loses nothing."),
    "wordpiece": Traits("BERT's: parts of words. Loses spacing and unseen characters."),
    "unigram": Traits("T5's: takes the likeliest cut. Loses unseen characters."),
    "word": Traits("The most frequent whole words. All others are unknown."),
    "char": Traits("One token a character. Loses spaces and unseen characters."),
}


def options_for(algorithm: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, less those that belong only to other algorithms."""
    specific = {name for traits in TRAITS.values() for name in traits.own_options}
    foreign = specific.difference(TRAITS[algorithm].own_options)
    return {name: value for name, value in options.items() if name not in foreign}
