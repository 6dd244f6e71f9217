"""Opening and surveying the chosen files, once for each choice rather than on every rerun."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from workbench.errors import WorkbenchError, collect_notices
from workbench.text.corpus import Corpus, columns_of, read_corpus
from workbench.text.options import Reading, ReadOptions
from workbench.text.sources import Configured, Source, with_columns
from workbench.text.survey import Survey, survey
from workbench.ui.widgets.corpora.chosen import ChosenCorpus
from workbench.ui.widgets.corpora.file_starts import file_starts

_SURVEYED_BYTES = 1_000_000


@dataclass
class OpenedFiles:
    """After a refusal there is no corpus, but whatever was learnt before it is kept."""

    corpus: ChosenCorpus | None = None
    survey: Survey | None = None
    # Whether the survey is of the starts of several files.
    spread: bool = False
    readings: Sequence[Reading] = ()
    columns: Sequence[str] = ()
    notices: list[str] = field(default_factory=list)
    refusal: str | None = None


def open_files(files: Sequence[Source], name: str | None, given: Mapping[str, Any]) -> OpenedFiles:
    """`given` has the column and the fields of ReadOptions."""
    asked = (tuple(files), name, dict(given))
    if st.session_state.get("corpus_opened", (None,))[0] != asked:
        with st.spinner("Reading"):
            st.session_state["corpus_opened"] = asked, _open(*asked)
    opened: OpenedFiles = st.session_state["corpus_opened"][1]
    return opened


def _open(sources: tuple[Source, ...], name: str | None, given: dict[str, Any]) -> OpenedFiles:
    opened, column = OpenedFiles(), given.get("column")
    options = {key: value for key, value in given.items() if key != "column" and value is not None}
    with collect_notices() as opened.notices:
        try:
            if options:
                sources = tuple(Configured(file, ReadOptions(**options)) for file in sources)
            sources = tuple(with_columns(source, column) for source in sources)
            texts = read_corpus(*sources, column=column)
            opened.readings = texts.readings
            opened.survey = survey(texts, _SURVEYED_BYTES)
            if opened.survey.partial and len(texts.parts) > 1:
                starts = Corpus([file_starts(texts, _SURVEYED_BYTES // 2)], texts.name)
                opened.survey = replace(survey(starts), partial=True)
                opened.spread = True
            opened.corpus = ChosenCorpus(
                name or texts.name, texts, sources, column, notices=tuple(opened.notices)
            )
        except WorkbenchError as error:
            opened.refusal = error.message
    columns = [column for reading in opened.readings for column in reading.columns]
    for source in () if columns else sources:
        with collect_notices(), suppress(WorkbenchError):
            columns += columns_of(source) or ()
    opened.columns = list(dict.fromkeys(columns))
    return opened
