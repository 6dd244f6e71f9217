"""What a builder is told of the entries, whichever algorithm chooses them."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.subword.schemes.scheme import Scheme


@dataclass(frozen=True)
class EntryRules:
    scheme: Scheme
    reserved: Sequence[str]
    # The most symbols, and the most digits, of an entry that is not reserved.
    longest: int
    most_digits: int | None
