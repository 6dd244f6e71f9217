"""The files that a tab has uploaded, until a page takes them. Only a visitor's have a quota."""

from typing import Protocol

import streamlit as st

from workbench.ui.server.internals import discard_upload, session_id

_QUOTA = "upload_quota"


class UploadQuota(Protocol):
    def release(self, session: str, file: str) -> None: ...

    def refusal(self, session: str) -> str | None: ...


def set_upload_quota(quota: UploadQuota) -> None:
    st.session_state[_QUOTA] = quota


def release_upload(file: str) -> None:
    """A page has taken the file with this id."""
    if session := session_id():
        discard_upload(session, file)
        if quota := _quota():
            quota.release(session, file)


def upload_refusal() -> str | None:
    """What to say, once, of this tab's files that were turned away."""
    session, quota = session_id(), _quota()
    return quota.refusal(session) if session and quota else None


def _quota() -> UploadQuota | None:
    quota: UploadQuota | None = st.session_state.get(_QUOTA)
    return quota
