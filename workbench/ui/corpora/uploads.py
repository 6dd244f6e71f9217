"""The visitor's uploaded files, which add up to no more than the limit."""

import streamlit as st

from workbench.limits import current_limits, shown_bytes
from workbench.text.sources import Upload
from workbench.ui import messages
from workbench.ui.upload_box import take_uploads, upload_box


def uploaded_files() -> list[Upload]:
    # A page switch empties an uploader, so files move out of it as soon as they arrive.
    uploads: list[Upload] = st.session_state.setdefault("corpus_uploads", [])
    key = f"corpus_drop_{st.session_state.setdefault('corpus_drops', 0)}"
    limit = current_limits().upload_bytes
    upload_box(
        "Text, CSV, JSON, Parquet, Excel, gzip or zip",
        accept_multiple_files=True,
        key=key,
        # A callback runs before the page, and so outside any limits that the page is under.
        on_change=_take,
        args=(key, limit),
    )
    with st.container():
        for name in st.session_state.pop("corpus_too_large", ()):
            messages.error(
                f"{name!r} would take your uploads over {shown_bytes(limit)}, so it was left out. "
                "Remove a file, compress it, or use the command line."
            )
        for index, upload in enumerate(uploads):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(f"{upload.name} ({len(upload.content):,} bytes)", width="stretch")
                st.button("Remove", key=f"corpus_remove_{index}", on_click=_remove, args=(upload,))
    return uploads


def _take(key: str, limit: int) -> None:
    uploads = st.session_state["corpus_uploads"]
    for upload in (arrived := take_uploads(key)):
        if upload in uploads:
            continue
        if sum(len(each.content) for each in (*uploads, upload)) > limit:
            st.session_state.setdefault("corpus_too_large", []).append(upload.name)
        else:
            uploads.append(upload)
    st.session_state["corpus_drops"] += bool(arrived)


def _remove(upload: Upload) -> None:
    uploads = st.session_state["corpus_uploads"]
    uploads[:] = [other for other in uploads if other is not upload]
    # It holds the file too.
    st.session_state.pop("corpus_look", None)
