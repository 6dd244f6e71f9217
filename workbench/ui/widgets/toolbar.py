"""What every page has at its top right: a link to share, and large type for projectors."""

from urllib.parse import urlsplit

import streamlit as st

from workbench.ui.server.classroom import visitor_limits
from workbench.ui.session import links
from workbench.ui.session.place.keeper import current_place
from workbench.ui.widgets import messages

# Without their icons, all the pages still fit across a projector.
_LARGE = """<style>
html { font-size: 140% !important; }
[data-testid="stTopNavLink"] > :has([data-testid="stIconMaterial"]) { display: none; }
</style>"""


def toolbar() -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="wb-toolbar"):
        large = st.toggle("Large type", key=links.LARGE_TYPE)
        _share()
    if large:
        st.html(_LARGE)


# Streamlit reruns a page when it reconnects only if something on it has a timer. Without that run,
# every fragment is dead after a restart of the server or a laptop's sleep.
@st.fragment(run_every=24 * 3600)
@visitor_limits()
def _share() -> None:
    # Opening it runs this again, since the text may have changed in a fragment of its own.
    popover = st.popover(
        "Share", icon=":material/link:", type="tertiary", key="share", on_change="rerun"
    )
    if popover.open:
        link = current_place().link()
        with popover:
            st.caption("This link opens the same view. The address bar has it too.")
            st.code(link.address(_page_address()), language=None, wrap_lines=True)
            for notice in link.left_behind:
                messages.notice(notice)


def _page_address() -> str:
    # Streamlit drops the last slash, which the address bar has after a bare host.
    address = st.context.url or ""
    return address if not address or urlsplit(address).path else f"{address}/"
