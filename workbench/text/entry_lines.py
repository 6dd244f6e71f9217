"""The lines of a vocabulary file. Only LF ends one, since any other character may be an entry."""

from workbench.errors import VocabularyError


def entry_lines(content: bytes, name: str) -> list[str]:
    """Every line but the blank ones at the end. A leading BOM and CRLF line ends are dropped."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise VocabularyError(
            f"{name!r} is binary, or not in UTF-8 (see line {line}). "
            "If it is a vocabulary, save it as UTF-8."
        ) from None
    *ended, last = text.split("\n")
    # An entry may end in CR, so CR belongs to the line end only if every line has it.
    if all(line.endswith("\r") for line in ended):
        ended = [line[:-1] for line in ended]
    lines = [*ended, last]
    while lines and not lines[-1]:
        lines.pop()
    return lines
