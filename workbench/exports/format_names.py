"""Naming formats in a message, so that each face calls them as its own list of formats does."""

from workbench.errors import Message, NamedOption


def named(format: str) -> NamedOption:
    return NamedOption("format", format, value_only=True)


def export_as(*formats: str, before: str = "", after: str = "") -> Message:
    """The remedy "Export as a, b or c.", or with `before`, "…, or export as a, b or c."."""
    *others, last = map(named, formats)
    listed = [part for other in others for part in (", ", other)][1:]
    opening = Message(before, ", or export as ") if before else "Export as "
    return Message(opening, *listed, " or " if others else "", last, after, ".")
