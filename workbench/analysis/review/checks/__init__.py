"""Every check, by name. To add one, write a function like these and list it here and in the docs.

A check yields its findings, or raises `CannotCheckError` before the first.
"""

from collections.abc import Callable, Iterable

from workbench.analysis.review.checks import (
    content,
    cost,
    coverage,
    digits,
    lossy,
    missing_byte,
    normal_form,
    reach,
    special_tokens,
    structure,
    usage,
    variants,
    white_space,
    word_rule,
)
from workbench.analysis.review.findings import Finding
from workbench.analysis.review.subject import Subject

CHECKS: dict[str, Callable[[Subject], Iterable[Finding]]] = {
    "duplicate": structure.duplicate,
    "missing_character": structure.missing_character,
    "missing_byte": missing_byte.missing_byte,
    "lossy": lossy.lossy,
    "special_tokens": special_tokens.special_tokens,
    "white_space": white_space.white_space,
    "word_rule": word_rule.word_rule,
    "normal_form": normal_form.normal_form,
    "sensitive": content.sensitive,
    "coverage": coverage.coverage,
    "cost": cost.cost,
    "unreachable": reach.unreachable,
    "unused": usage.unused,
    "concentrated": usage.concentrated,
    "long_entry": content.long_entry,
    "garbled": content.garbled,
    "digits": digits.digits,
    "variants": variants.variants,
}
