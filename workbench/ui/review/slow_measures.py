"""The evidence beyond token counts, for the one tokenizer under review."""

import streamlit as st

from workbench.analysis.measuring.documents import Documents
from workbench.analysis.measuring.unseen import select
from workbench.analysis.review.slow_measures import REVIEWED
from workbench.tokens import Encoder
from workbench.ui.widgets.evidence import EvidencePanel


def slow_measures(encoder: Encoder, documents: Documents) -> EvidencePanel:
    st.subheader("Beyond token counts", anchor=False)
    st.caption(
        "These run when asked for: how well the ids predict each other, what a typo or capitals "
        "cost, and, for Python or JavaScript files, whether cuts follow the syntax."
    )
    encoders = {REVIEWED: encoder}
    panel = EvidencePanel.of("review_evidence", encoders, documents, select(encoders, documents))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for topic in ("predictability", "robustness", "syntax"):
            panel.button(topic)
    panel.uploads()
    with st.container():
        panel.details()
    return panel
