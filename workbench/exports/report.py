"""What was verified of an export, and what it leaves out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """One set of texts. Any that gave other ids for no stated reason would have been refused."""

    name: str
    equal: int
    # These have the export's own unknown token, and the same ids in all their other words.
    with_unknown: int = 0
    # The original itself cannot encode these.
    skipped: int = 0

    def __str__(self) -> str:
        total = self.equal + self.with_unknown + self.skipped
        line = f"{self.name.capitalize()}: the same ids on {self.equal:,} of {total:,} texts"
        if self.with_unknown:
            line += f"; {self.with_unknown:,} differ only by the unknown token"
        if self.skipped:
            line += f"; {self.skipped:,} that the original cannot encode"
        return f"{line}."


@dataclass(frozen=True)
class ExportReport:
    format: str
    # What loaded the files back.
    reader: str
    entries: int
    checks: tuple[Check, ...]
    left_out: tuple[str, ...]
    # How often an unknown token that the export added occurs in the whole corpus.
    unknown_tokens: int | None = None

    @property
    def verification(self) -> list[str]:
        lines = [f"Verified: {self.reader} loaded {self.entries:,} entries back."]
        lines += map(str, self.checks)
        if self.unknown_tokens is not None:
            times = "once" if self.unknown_tokens == 1 else f"{self.unknown_tokens:,} times"
            lines.append(f"The unknown token occurs {times} in the whole corpus.")
        return lines

    @property
    def lines(self) -> list[str]:
        return [*self.verification, *(f"Left out: {part}" for part in self.left_out)]

    def __str__(self) -> str:
        return "\n".join(self.lines)
