"""Figures in words, as every page, report and command writes them."""


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def exact_share(share: float) -> str:
    """0% and 100% are kept for none and all, so that rounding hides no small loss."""
    return f"{min(max(share, 0.0001), 0.9999) if 0 < share < 1 else share:.2%}"
