"""What a review is asked to do, and the thresholds that decide what each check reports."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.analysis.evidence.request import EvidenceRequest, sample_option
from workbench.errors import SettingError
from workbench.options import option, options_of

_SHARES = ("_share", "_agreement", "_closeness", "_loss")


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Each is a number of 0 or more, and a share is at most 1. docs/review.md lists them."""

    high_cost: float = option(
        1.3, "Costly from", "The grade is Costly above this many times a good tokenizer's tokens."
    )
    poor_cost: float = option(2.0, "Poor from", "The grade is Poor above this many times.")
    lost_share: float = option(0.05, "Not fit from", "Losing this share of a text is Not fit.")
    noticed_loss: float = option(0.005, "Loss to warn of", "Losing this share is a warning.")
    small_vocabulary: int = option(
        8000, "Small vocabulary", "A smaller vocabulary is too small for general use."
    )
    premium: float = option(2.0, "Group premium", "A group may cost this many times the cheapest.")
    fewest_characters: int = option(
        1000, "Smallest corpus", "Checks that count tokens skip a corpus with fewer characters."
    )
    rare_count: int = option(3, "Rare count", "A token with fewer uses than this is unused.")
    tokens_per_entry: int = option(
        50, "Sample per token", "`unused` needs a corpus of this many times the vocabulary's size."
    )
    unused_share: float = option(
        0.1, "Unused share", "It is a warning if this share of the vocabulary is unused."
    )
    frequent_count: int = option(20, "Frequent count", "A token with this many uses is frequent.")
    few_documents: int = option(
        2, "Few documents", "A frequent token in no more documents than this is concentrated."
    )
    fewest_documents: int = option(
        20, "Fewest documents", "`concentrated` needs this many, as do useful lines of symbols."
    )
    repeated_share: float = option(
        0.9, "Repeated share", "A token is boilerplate if one line has this share of its uses."
    )
    longest_word: int = option(
        32, "Longest word", "A word may have this many characters. Han counts as 3, kana as 2."
    )
    longest_phrase: int = option(80, "Longest phrase", "Any token may have this many characters.")
    longest_ruler: int = option(
        15, "Longest ruler", "A run of symbols, or a hash, may have this many characters."
    )
    key_length: int = option(
        20, "Key length", "A mix of letters and digits this long looks like a secret key."
    )
    account_digits: int = option(
        9, "Account digits", "A number this long looks like an account or phone number."
    )
    variant_share: float = option(
        0.01, "Variant share", "Variants are reported from this share of the vocabulary."
    )
    digit_agreement: float = option(
        0.9, "Digit agreement", "This share of numbers should be split in the same way."
    )
    digit_share: float = option(
        0.005, "Digit share", "Uneven splits matter if this share of the text is numbers."
    )
    uncovered_share: float = option(
        0.05, "Uncovered share", "This share of a script or group may be unknown or escaped."
    )
    fewest_uncovered: int = option(
        20, "Fewest uncovered", "Fewer unknown or escaped characters than this are ignored."
    )
    unseen_closeness: float = option(
        0.4, "Under-trained cut-off", "It lies between unseen tokens (0) and typical ones (1)."
    )
    harmed_share: float = option(
        0.01, "Share to warn of", "A smaller problem with layout, spelling or use is only a note."
    )
    indent_tokens: float = option(
        2.0, "Indent tokens", "Indentation may take this many tokens a line."
    )
    form_premium: float = option(
        1.5, "Form premium", "NFC or NFD text may cost this many times the other."
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            most = 1 if name.endswith(_SHARES) else math.inf
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if not (is_number and math.isfinite(value) and 0 <= value <= most):
                wanted = "from 0 to 1" if most == 1 else "of 0 or more"
                raise SettingError(
                    f"The threshold {name} is {value!r}.", f"Give a number {wanted}."
                )


def _read_thresholds(pairs: Sequence[str]) -> dict[str, Any]:
    known, given = options_of(Thresholds), {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        name = name.strip().replace("-", "_")
        if name not in known:
            raise SettingError(f"There is no threshold {name!r}.", f"Use {', '.join(known)}.")
        try:
            given[name] = known[name].kind(value)
        except ValueError:
            raise SettingError(
                f"The threshold {name} cannot be {value!r}.",
                f"Write it as in {name}={known[name].default}.",
            ) from None
    Thresholds(**given)
    return given


@dataclass(frozen=True, eq=False)
class ReviewRequest(EvidenceRequest):
    # In Python it can also be a label for each text, or False for no groups.
    groups: Any = option(
        None,
        "Group by",
        "The column whose values each get their own grade.",
        usual="the language column, or else the files",
        flag="--group",
        metavar="COLUMN",
    )
    # Those that differ from their defaults.
    thresholds: Mapping[str, Any] | None = option(
        None,
        "Thresholds",
        "Change a check's threshold. An unknown name lists them all.",
        flag="--threshold",
        metavar="NAME=VALUE",
        parse=_read_thresholds,
    )
    weights: Any = option(
        None,
        "Model weights",
        "Also find under-trained tokens, with the embeddings of this folder or hub model.",
        metavar="MODEL",
    )
    most_characters: int | None = sample_option()
    confirm: bool = option(
        False,
        "Ask the model",
        "Confirm under-trained tokens by prompting the model. It needs the extra `torch`.",
    )
