"""From labels as a table spells them to classes: 1, 1.0 and True may be one, and -1 none."""

import re
from collections.abc import Collection, Iterable, Sequence

from workbench.batches.assembly import IGNORED
from workbench.errors import CorpusError, Message, NamedOption, notify

# pandas writes 3.0 for 3 in a column that has a gap, and NumPy 3. or 3.000000000000000000e+00.
_WHOLE = re.compile(r"\+?(-?[0-9]{1,18})(?:\.0*)?")
_COMMA_NUMBERS = re.compile(r"-?[0-9]+(, ?[0-9]+)+")
_COMMA_WHOLE = re.compile(r"(-?[0-9]{1,18}),00?")
_NUMBER = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]*|\.[0-9]+)([eE][-+][0-9]{1,2})?")
_TRUTHS = {"false": "0", "true": "1"}
# Among names, any of these could be a name: NA is also North America.
_GAPS = ("nan", "na", "n/a", "#n/a", "<na>", "none", "null")


def classes_of(
    spellings: Collection[str], in_training: Collection[str], missing_label: str | None
) -> dict[str, str]:
    """The class for each spelling, which is empty where it means that there is no label."""
    gaps = {label for label in spellings if label.lower() in _GAPS}
    given = {label for label in spellings if label not in ("", missing_label, str(IGNORED))}
    classes = (_decimal_commas(given - gaps) or _values(given - gaps)) if given - gaps else None
    if classes is None:
        classes = {label: label for label in given}
        _check_for_several(given)
        names = sorted(label for label in given if not _NUMBER.fullmatch(label))
        if 0 < len(names) < len(given) / 2:
            notify(
                f"Most labels are numbers, but {names[0]!r:.40} is not, so all are sorted as text "
                "and their ids may differ from their values. Mend it, or leave it blank."
            )
        if missing_label is None:
            for gap in sorted(given & {"nan", "NaN", "<NA>"}):
                _doubt(f"The label {gap!r} is a class. If it marks a gap", gap)
    none = missing_label and _whole(missing_label)
    if missing_label is None and _minus_one_is_no_label(classes, in_training):
        none = "-1"
    kept = {k: v for k, v in classes.items() if v not in (none, str(IGNORED))}
    return {label: kept.get(label, "") for label in spellings}


def ordered(labels: Collection[str]) -> list[str]:
    """Labels that are all numbers sort as numbers, so that 0 to 10 keep their values as ids."""
    if are_whole_numbers(labels):
        return sorted(labels, key=lambda label: (int(label), label))
    if all(map(_NUMBER.fullmatch, labels)):
        return sorted(labels, key=lambda label: (float(label), label))
    return sorted(labels, key=str.lower if {x.lower() for x in labels} <= {*_TRUTHS} else None)


def are_whole_numbers(labels: Iterable[str]) -> bool:
    return all(re.fullmatch("-?[0-9]{1,18}", label) for label in labels)


def are_scores(labels: Collection[str]) -> bool:
    return all(map(_NUMBER.fullmatch, labels)) and any("." in label for label in labels)


def class_name(label: str, names: Sequence[str]) -> str | None:
    """For a column of numbers with declared names. None if the number has no name."""
    if label not in names and _COMMA_NUMBERS.fullmatch(label):
        return None
    if (number := _whole(label)) is None:
        return "" if label not in names and label.lower() in _GAPS else label
    if int(number) < 0:
        return ""
    return names[int(number)] if int(number) < len(names) else None


def _whole(label: str) -> str | None:
    if found := _WHOLE.fullmatch(label):
        return found[1]
    if "e" in label.lower() and _NUMBER.fullmatch(label) and float(label).is_integer():
        return str(int(float(label)))
    return None


def _decimal_commas(labels: set[str]) -> dict[str, str] | None:
    """A program that writes 1,0 for 1 writes every label so."""
    found = {label: whole[1] for label in labels if (whole := _COMMA_WHOLE.fullmatch(label))}
    if len(found) < len(labels):
        return None
    first = min(found)
    notify(
        f"Reading labels such as {first!r} as numbers with a decimal comma, so that is "
        f"{found[first]}. If they are two labels each, keep one a row."
    )
    return found


def _check_for_several(labels: set[str]) -> None:
    """1,5 may be a decimal and "a,b" a name. Beside a plain 2, 1,0 can only be two labels."""
    has_plain = any(label.isdigit() for label in labels)
    doubted = []
    for label in sorted(labels):
        numbers = _COMMA_NUMBERS.fullmatch(label)
        if numbers and ((has_plain and _COMMA_WHOLE.fullmatch(label)) or label.count(",") > 1):
            raise CorpusError(
                f"The label {label!r:.40} lists several classes, where one is needed.",
                "Keep one a row, or if it is one number, write it without commas.",
            )
        parts = [part.strip() for part in re.split("[,;|]", label)]
        if numbers or (parts[1:] and labels.issuperset(parts)):
            doubted.append(label)
    if doubted:
        notify(
            f"A label such as {doubted[0]!r:.40} is one class of its own. If it lists several, "
            "keep one a row."
        )


def _values(labels: set[str]) -> dict[str, str] | None:
    """One spelling for each value, or None unless all are numbers or truth values."""
    truths = sorted(label for label in labels if label.lower() in _TRUTHS)
    numbers = {label: _whole(label) or label for label in labels.difference(truths)}
    if not all(map(_NUMBER.fullmatch, numbers.values())):
        return None
    if set(numbers.values()) - {"0", "1", "-1", str(IGNORED)} and truths:
        return None
    if {"0", "1"} & set(numbers.values()):
        return numbers | {label: _TRUTHS[label.lower()] for label in truths}
    spelt = {label.lower(): label for label in reversed(truths)}
    return numbers | {label: spelt[label.lower()] for label in truths}


def _minus_one_is_no_label(classes: dict[str, str], in_training: Collection[str]) -> bool:
    """The hub marks a row with no label by -1, but -1 is also the negative class of -1, 0, 1."""
    others = set(classes.values()) - {"-1", str(IGNORED)}
    if "-1" not in classes.values() or any(label.startswith("-") for label in others):
        return False
    trained = any(classes.get(label) == "-1" for label in in_training)
    counts_from_0 = are_whole_numbers(others) and {"0", "1", "2"} <= others
    if trained and others and not counts_from_0:
        if others != {"1"}:
            _doubt("The label '-1' is a class. If it marks rows with no label", "-1")
        return False
    _doubt("Taking -1 to mean no label. If it is a class", "none")
    return True


def _doubt(doubt: str, missing_label: str) -> None:
    notify(Message(doubt, ", give ", NamedOption("missing_label", missing_label), "."))
