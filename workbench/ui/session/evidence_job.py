"""One slow measure in a thread of its own."""

from collections.abc import Iterator, Mapping
from typing import Any

from workbench.analysis.evidence.gathering import gather
from workbench.analysis.evidence.request import EvidenceRequest
from workbench.analysis.evidence.results import Result
from workbench.analysis.measuring.documents import Documents
from workbench.analysis.measuring.unseen import MeasuredDocuments
from workbench.errors import notify
from workbench.shell_commands import shown_path
from workbench.text.corpus import read_corpus
from workbench.text.sources import Upload
from workbench.tokens import Encoder
from workbench.ui.session import state
from workbench.ui.session.giving_way import giving_way
from workbench.ui.session.job import Job

# As much as a page holds of a corpus.
_MOST_FIT_CHARACTERS, _MOST_FIT_DOCUMENTS = 30_000_000, 1_000_000


def subject_of(
    encoders: Mapping[str, Encoder], corpus: Documents, part: MeasuredDocuments
) -> object:
    """Results hold for as long as this stays the same."""
    named = [(name, encoder.fingerprint) for name, encoder in encoders.items()]
    return named, corpus.fingerprint, part.chosen.tobytes(), part.trained_on_it


class EvidenceJob(Job):
    """`option` is one of `wb.compare`'s, and `value` may be an upload for it."""

    activity, verb = "Measuring", "measure"

    def __init__(
        self,
        encoders: Mapping[str, Encoder],
        corpus: Documents,
        selection: MeasuredDocuments,
        topic: str,
        option: str,
        value: Any,
    ) -> None:
        self._subject, self._option, self._value = (encoders, corpus, selection), option, value
        self.topic, self.subject = topic, subject_of(encoders, corpus, selection)
        shown = shown_path(value) if isinstance(value, Upload) else value
        self.flag: tuple[str, object] = (option.replace("_", "-"), shown)
        self.results: dict[str, Result] = {}
        self._progress = giving_way(self._report, state.edited_text())
        super().__init__()

    def _work(self) -> None:
        self._take_turn(())
        value = self._fit_text() if self._option == "fit_on" else self._value
        options: dict[str, Any] = {self._option: value}
        request = EvidenceRequest.of(**options)
        self.results = gather(*self._subject, request, self._progress)

    def _fit_text(self) -> Iterator[str]:
        size = 0
        for read, text in enumerate(read_corpus(self._value)):
            self._report("Reading the text to fit on", None)
            if (size := size + len(text)) > _MOST_FIT_CHARACTERS or read == _MOST_FIT_DOCUMENTS:
                notify(
                    f"The text to fit on is too large to hold here, so only its first {read:,} "
                    "documents are used. The command line reads it all."
                )
                return
            yield text
