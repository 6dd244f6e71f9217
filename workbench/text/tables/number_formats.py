"""Numbers as Excel shows them in English, for the formats made of digits and fixed text."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

_PART = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|.', re.DOTALL)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_CURRENCY = re.compile(r"\[\$([^\]-]*)(-[\w-]{1,4}|-[a-z]{2,3}-[\w-]+)?\]", re.I)
# Each piece of fixed text is an x here.
_SHAPE = re.compile(r"[x%]*(?:([#?]*(?:[#?],[#?]*)?0*(?:0,0+)?|[#x]*[0x]*)(\.0*[#?]*)?)[x%]*")
# Longer than any in use, and a bound on how much a cell can grow.
_LONGEST_SECTION = 60
_EXACT = Context(prec=500, rounding=ROUND_HALF_UP)


@lru_cache(maxsize=256)
def is_number_format(code: str) -> bool:
    """Whether it changes how a number looks, other than into a date or a time."""
    bare = "".join(p for p in _PART.findall(code) if p[0] not in '"\\_*' and not _COLOUR.match(p))
    if re.search(r"\[(h+|m+|s+)\]", bare, re.I):
        return False
    bare = re.sub(r"\[[^\]]*\]", "", bare)
    return code.lower() not in ("general", "@", "") and not re.search("[dmyhs]", bare, re.I)


def formatted(number: Decimal, code: str) -> str | None:
    """None for a format beyond these: a fraction, a power of ten, a condition."""
    sections = _sections(code)
    place = 1 if number < 0 and sections[1:] else 2 if not number and sections[2:] else 0
    if not sections or not number.is_finite() or number.adjusted() > 300:
        return None
    shape, texts, grouped = sections[place]
    number = number.scaleb(2 * shape.count("%"))
    whole_shape, point, fraction_shape = shape.partition(".")
    places = sum(map(fraction_shape.count, "0#?"))
    rounded = _EXACT.quantize(abs(number), Decimal(1).scaleb(-places))
    whole, _, fraction = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(whole_shape.count("0"))
    if grouped:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    fraction = fraction.rstrip("0").ljust(fraction_shape.count("0"), "0")
    # Digits fill their places from the right, and the first place takes all that are left.
    first, *later = re.split("[0#?]", whole_shape)
    for between in reversed(later[1:]):
        whole, point = whole[:-1], whole[-1:] + between + point
    if later or point:
        first += whole + "".join(later[:1]) + point + fraction + fraction_shape[places:]
    sign = "-" if number < 0 and place == 0 and rounded else ""
    return (sign + first.replace("x", "{}").format(*texts)).strip()


@lru_cache(maxsize=256)
def _sections(code: str) -> list[tuple[str, list[str], bool]]:
    """For positive numbers, negative ones and zero: the shape, its texts and whether to group."""
    sections = []
    split: list[list[str]] = [[]]
    for part in _PART.findall(code):
        if part == ";":
            split.append([])
        elif not _COLOUR.match(part) and part[0] not in "_*":
            split[-1].append(part)
    for parts in split[:3]:
        texts = [text for part in parts if (text := _fixed_text(part)) is not None]
        shape = "".join(part if _fixed_text(part) is None else "x" for part in parts)
        too_long = len(shape) + sum(map(len, texts)) > _LONGEST_SECTION
        if too_long or not shape or not _SHAPE.fullmatch(shape) or re.search(",[^0#?]|,$", shape):
            return []
        # A bare x in the code would pass for a piece of fixed text.
        if shape.count("x") != len(texts):
            return []
        sections.append((shape.replace(",", ""), texts, "," in shape))
    return sections


def _fixed_text(part: str) -> str | None:
    if currency := _CURRENCY.fullmatch(part):
        return currency[1]
    if part[0] in '"\\':
        return part[1:-1] if part[0] == '"' else part[1:]
    return part if part in "$-+():' " or not part[0].isascii() else None
