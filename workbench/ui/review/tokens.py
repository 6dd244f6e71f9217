"""The token browser with a review's counts and findings, and a way to remove tokens."""

import streamlit as st

from workbench.analysis.measuring.documents import Documents
from workbench.analysis.review.findings import Finding, title_of
from workbench.analysis.review.result import Review
from workbench.editing.edit import can_edit
from workbench.tokens import Encoder
from workbench.ui.review.fixes import stage_removal
from workbench.ui.server.classroom import visitor_limits
from workbench.ui.widgets.controls import linked_as
from workbench.ui.widgets.messages import reporting
from workbench.ui.widgets.token_browser import Extras, token_browser
from workbench.wording import counted


@st.fragment
@visitor_limits()
def reviewed_tokens(encoder: Encoder, review: Review, documents: Documents) -> None:
    """A fragment reruns alone, outside the `reporting` that wraps the page."""
    with reporting():
        finding = chosen_finding(review)
        counts = review.entries[["count", "documents"]].rename(columns={"count": "uses"})
        extras = Extras(
            counts=counts if review.documents else None,
            among=finding.ids if finding else None,
            documents=documents if review.documents else None,
            ticks=can_edit(encoder),
        )
        ticked = token_browser(encoder, extras, key="review_entries")
        label = f"Remove {counted(len(ticked), 'ticked token')}"
        if ticked and st.button(label, icon=":material/delete:"):
            stage_removal(encoder, ticked)
            st.rerun()


def chosen_finding(review: Review) -> Finding | None:
    # A finding is keyed by what it is about, since a fix changes the order of the rest.
    findings = {_identity(each, review): each for each in review.findings if each.ids}

    def label(identity: str) -> str:
        each = findings[identity]
        return f"{title_of(each.check)} ({each.severity}, {len(each.ids):,})"

    chosen = st.selectbox(
        "Only the tokens of a finding",
        list(findings),
        None,
        label,
        placeholder="Any, or none",
        width=420,
        **linked_as("review_entries_finding", None, findings),
    )
    return findings.get(chosen or "")


def _identity(finding: Finding, review: Review) -> str:
    alike = sum(
        (each.check, each.severity) == (finding.check, finding.severity) for each in review.findings
    )
    return f"{finding.check}-{finding.severity}" + (f"-{finding.ids[0]}" if alike > 1 else "")
