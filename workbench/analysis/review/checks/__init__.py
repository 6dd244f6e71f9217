"""Every check, by name. To add one, write a function like these and list it here and in the docs.

A check yields its findings, or raises `CannotCheckError` before the first.
"""

from collections.abc import Callable, Iterable

from workbench.analysis.review.checks import (
    content,
    coverage,
    digits,
    lossy,
    reach,
    structure,
    usage,
    variants,
)
from workbench.analysis.review.findings import Finding
from workbench.analysis.review.subject import Subject

CHECKS: dict[str, Callable[[Subject], Iterable[Finding]]] = {
    "duplicate": structure.duplicate,
    "missing_character": structure.missing_character,
    "lossy": lossy.lossy,
    "sensitive": content.sensitive,
    "coverage": coverage.coverage,
    "unreachable": reach.unreachable,
    "unused": usage.unused,
    "concentrated": usage.concentrated,
    "long_entry": content.long_entry,
    "garbled": content.garbled,
    "digits": digits.digits,
    "variants": variants.variants,
}
