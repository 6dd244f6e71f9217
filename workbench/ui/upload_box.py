"""The box that takes files, and getting them out of it."""

from typing import Any

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from workbench.limits import current_limits
from workbench.text.sources import Upload
from workbench.ui import messages
from workbench.ui.classroom.seats import SEATS


def upload_box(label: str, *, key: str, **options: Any) -> Any:
    """`st.file_uploader`, under the limit that is in force."""
    most = min(-(-current_limits().upload_bytes // 10**6), st.get_option("server.maxUploadSize"))
    with st.container():
        chosen = st.file_uploader(label, key=key, max_upload_size=most, **options)
        if (run := get_script_run_ctx()) and (refusal := SEATS.refusal(run.session_id)):
            messages.error(refusal)
    return chosen


def take_uploads(key: str) -> list[Upload]:
    """Empty the box, whose files Streamlit would otherwise keep for as long as the tab is open."""
    chosen = st.session_state.get(key) or []
    listed = chosen if isinstance(chosen, list) else [chosen]
    # A page that is not redrawn yet still names the files that were taken.
    files = [file for file in listed if isinstance(file, UploadedFile)]
    run = get_script_run_ctx()
    if run and isinstance(run.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in files:
            run.uploaded_file_mgr.remove_file(run.session_id, file.file_id)
            SEATS.release(run.session_id, file.file_id)
    return [Upload(file.name, file.getvalue()) for file in files]
