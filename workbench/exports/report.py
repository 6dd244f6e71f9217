"""The result of an export: how the files compare with the tokenizer, and what they leave out."""

from dataclasses import asdict, dataclass

from workbench.errors import Message, VocabularyError
from workbench.exports.formats import ExportRequest, export_as
from workbench.options import named
from workbench.report import Block, Report, Section, Text, Tone
from workbench.wording import counted

_TITLES = {
    "awkward sample": "Difficult sample texts",
    "own entries": "A sample of its tokens, each alone",
    "probes": "Tests of case, accents and spacing",
    "every entry": "All its tokens, side by side",
}


@dataclass(frozen=True)
class Check:
    """The result on one set of texts. An unexplained difference is an error, and is not here."""

    name: str
    equal: int
    # These have the export's own unknown token, and the same ids in all their other words.
    with_unknown: int = 0
    # The original itself cannot encode these.
    skipped: int = 0
    # These have different ids, because of a part that is left out.
    different: int = 0
    # The shortest text whose ids differ, in either way.
    example: str | None = None
    # Of the different ones, those that the reader gets wrong from any file of this tokenizer.
    by_reader: int = 0

    @property
    def compared(self) -> int:
        return self.equal + self.with_unknown + self.different

    def __str__(self) -> str:
        total = self.compared + self.skipped
        title = _TITLES.get(self.name, self.name.capitalize())
        line = f"{title}: the ids are the same on {self.equal:,} of {total:,} texts"
        if self.with_unknown:
            line += f"; {self.with_unknown:,} differ only by the unknown token"
        if self.different:
            line += f"; they differ on {self.different:,}"
        if self.example is not None:
            line += f", such as {self.example[:40]!r}"
        if self.skipped:
            line += f"; the original cannot encode {self.skipped:,}"
        return f"{line}."


@dataclass(frozen=True)
class ExportReport:
    format: str
    # What loaded the files back.
    reader: str
    entries: int
    checks: tuple[Check, ...]
    left_out: tuple[str, ...]
    # How often an unknown token that the export added occurs in the corpus. None with no corpus.
    unknown_tokens: int | None = None
    # The names of the settings that have another value once loaded back.
    different_settings: tuple[str, ...] = ()
    # What a user of the files should know, though nothing is missing from them.
    notes: tuple[str, ...] = ()

    @property
    def same_ids(self) -> bool:
        """Whether some ids were compared, and none differed."""
        return 0 < self._equal == self._compared and not self.unknown_tokens

    @property
    def verified(self) -> bool:
        return self.same_ids and not self.different_settings

    @property
    def doubtful(self) -> bool:
        """Whether the check found a difference. A table has no ids or settings to differ."""
        return bool(self.checks) and not self.verified

    @property
    def refusal(self) -> VocabularyError | None:
        """Why the files must not be written unless the user allows differences."""
        if self.same_ids or not self.checks:
            return None
        differing = self._compared - self._equal
        # No other file would do better, but the user's own text must still get the right ids.
        if 0 < differing == sum(c.by_reader for c in self.checks if c.name != "corpus sample"):
            return None
        cause = (
            f"{self.reader} gives different ids on {differing:,} of {self._compared:,} test texts"
        )
        if examples := [check.example for check in self.checks if check.example is not None]:
            cause += f", such as {examples[0][:40]!r}"
        if self.unknown_tokens:
            cause += f", and unknown tokens for {self.unknown_tokens:,} of the corpus's words"
        reason = f" Left out of this format: {self.left_out[0]}" if self.left_out else ""
        allow = named(ExportRequest, "allow_differences", True)
        return VocabularyError(
            f"Nothing was exported, because {cause}.{reason}",
            export_as("native", after=Message(", or write it anyway with ", allow)),
        )

    @property
    def headline(self) -> str:
        return f"{self._verdict} {self._detail}".rstrip()

    @property
    def notices(self) -> list[Message]:
        """The warnings, each with its code."""
        notes = [Message(note, code="export-note") for note in self.notes]
        return notes + [Message("Left out: ", part, code="left-out") for part in self.left_out]

    def as_report(self) -> Report:
        checks = [Text(str(check)) for check in self.checks]
        blocks: list[Block] = [
            *(Text(notice, "warning") for notice in self.notices),
            Section("What was compared", checks, folded=self.verified, key="export-checks"),
        ]
        tone: Tone = "warning" if self.doubtful else "good"
        return Report("Export", self._verdict, blocks, self._detail, tone, self._record)

    def _repr_html_(self) -> str:
        return self.as_report()._repr_html_()

    def __str__(self) -> str:
        return "\n".join([self.headline, *map(str, self.checks), *self.notices])

    def _record(self) -> dict[str, object]:
        return {"verified": self.verified, "same_ids": self.same_ids, **asdict(self)}

    @property
    def _verdict(self) -> str:
        if not self.checks:
            return f"A table: {self.reader} read back all {self.entries:,} tokens."
        if self.same_ids:
            opening = "Verified" if self.verified else "Same ids, other settings"
            return f"{opening}: {self.reader} gives the same ids on all {self._equal:,} test texts."
        return (
            f"Ids differ: {self.reader} gives the same ids on {self._equal:,} of "
            f"{self._compared:,} test texts."
        )

    @property
    def _detail(self) -> str:
        if not self.checks:
            return "It cannot encode text, so no ids are compared."
        if self.verified:
            return f"The settings and the {self.entries:,} tokens are the same too."
        lines = []
        if self.left_out and (different := sum(check.different for check in self.checks)):
            lines.append(
                f"A part that is left out changes the ids of {counted(different, 'text')}."
            )
        if unknown := sum(check.with_unknown for check in self.checks):
            lines.append(
                f"In {counted(unknown, 'text')}, a word with a character outside the alphabet "
                "becomes an unknown token."
            )
        if self.unknown_tokens:
            lines.append(f"The corpus loses {self.unknown_tokens:,} of its words as unknown.")
        corpus = next((check for check in self.checks if check.name == "corpus sample"), None)
        if corpus and corpus.compared and not self.same_ids:
            lines.append(f"Of the corpus's texts, {corpus.equal:,} of {corpus.compared:,} match.")
        if self.different_settings:
            lines.append(f"These settings are not kept: {', '.join(self.different_settings)}.")
        return " ".join(lines)

    @property
    def _equal(self) -> int:
        return sum(check.equal for check in self.checks)

    @property
    def _compared(self) -> int:
        return sum(check.compared for check in self.checks)
