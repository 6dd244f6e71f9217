"""Choosing a corpus. The choice belongs to the visitor, and follows them from page to page."""

from dataclasses import dataclass
from itertools import islice

import pandas as pd
import streamlit as st

from workbench.text.corpus import Corpus, columns_of, read_corpus
from workbench.text.samples import SAMPLES
from workbench.text.sources import Source, Upload
from workbench.ui import messages

_SAMPLE, _PASTE, _UPLOAD = "Sample", "Paste text", "Upload files"
_PREVIEW_DOCUMENTS = 5
_PREVIEW_CHARACTERS = 300


@dataclass(frozen=True)
class ChosenCorpus:
    """`texts` can be read again and again, from any thread."""

    name: str
    texts: Corpus
    sources: tuple[Source, ...]
    column: str | None = None


def corpus_picker() -> ChosenCorpus | None:
    """Draw the picker, once a page. None means that it has shown why there is no corpus yet."""
    ways = {_SAMPLE: _sample, _PASTE: _pasted, _UPLOAD: _uploaded}
    way = st.radio(
        "Corpus",
        list(ways),
        horizontal=True,
        key="corpus_way",
        persist_state="session",
        help="A corpus is a body of text. Each line, or each row of a table, is one document.",
    )
    st.session_state["corpus_chosen"] = None
    with messages.reporting():
        if corpus := ways[way]():
            _preview(corpus)
        st.session_state["corpus_chosen"] = corpus
    return current_corpus()


def current_corpus() -> ChosenCorpus | None:
    """What the picker last returned."""
    corpus: ChosenCorpus | None = st.session_state.get("corpus_chosen")
    return corpus


def _sample() -> ChosenCorpus:
    key = st.selectbox(
        "Sample corpus",
        list(SAMPLES),
        format_func=lambda key: SAMPLES[key].title,
        key="corpus_sample",
        persist_state="session",
    )
    sample = SAMPLES[key]
    st.caption(sample.description)
    return ChosenCorpus(sample.title, sample.corpus(), (sample.source(),), sample.column)


def _pasted() -> ChosenCorpus | None:
    text = st.text_area(
        "Your text, one document a line", height=160, key="corpus_pasted", persist_state="session"
    )
    if not text.strip():
        return None
    upload = Upload("Pasted text.txt", text.encode())
    return ChosenCorpus("Pasted text", read_corpus(upload), (upload,))


def _uploaded() -> ChosenCorpus | None:
    # A page switch empties an uploader, so files move out of it as soon as they arrive.
    uploads: list[Upload] = st.session_state.setdefault("corpus_uploads", [])
    key = f"corpus_drop_{st.session_state.setdefault('corpus_drops', 0)}"
    st.file_uploader(
        "Text or CSV files", accept_multiple_files=True, key=key, on_change=_take, args=(key,)
    )
    for index, upload in enumerate(uploads):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{upload.name} ({len(upload.content):,} bytes)", width="stretch")
            st.button("Remove", key=f"corpus_remove_{index}", on_click=_remove, args=(upload,))
    if not uploads:
        return None
    column = _column(uploads)
    texts = read_corpus(*uploads, column=column)
    return ChosenCorpus(texts.name, texts, tuple(uploads), column)


def _take(key: str) -> None:
    uploads = st.session_state["corpus_uploads"]
    for file in st.session_state.get(key) or ():
        if (upload := Upload(file.name, file.getvalue())) not in uploads:
            uploads.append(upload)
    st.session_state["corpus_drops"] += 1


def _remove(upload: Upload) -> None:
    uploads = st.session_state["corpus_uploads"]
    uploads[:] = [other for other in uploads if other is not upload]


def _column(uploads: list[Upload]) -> str | None:
    columns = dict.fromkeys(name for upload in uploads for name in columns_of(upload) or ())
    if not columns:
        return None
    return st.selectbox(
        "Text column",
        list(columns),
        index=None,
        placeholder="Choose for me",
        key="corpus_column",
        persist_state="session",
    )


def _preview(corpus: ChosenCorpus) -> None:
    documents = [text[:_PREVIEW_CHARACTERS] for text in islice(corpus.texts, _PREVIEW_DOCUMENTS)]
    with st.expander("First documents"):
        # The quotes show white space, and keep a cell from being a formula once downloaded.
        st.dataframe(pd.DataFrame({"Document": [f"“{d}”" for d in documents]}), hide_index=True)
