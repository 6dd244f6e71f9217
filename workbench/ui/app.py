"""The frame around every page: navigation, shared styles and error messages."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import streamlit as st

from workbench.drawing import saving
from workbench.explaining.markup import styles
from workbench.subword.warmup import compile_in_background
from workbench.ui.server.browser_store import remember_browser
from workbench.ui.server.classroom import in_classroom, visitor_limits, welcome
from workbench.ui.server.serving import server_options
from workbench.ui.session import jobs, links
from workbench.ui.session.asking import answer_route
from workbench.ui.session.links import keep_common_choices
from workbench.ui.session.shortcut import answer_to, socket_route
from workbench.ui.session.state import open_examples, page_file
from workbench.ui.session.tab import current_tab
from workbench.ui.widgets import messages
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.jobs import job_tray

_FOLDER = Path(__file__).parent
# Each page's file in pages/, which is also its path, with its title and icon. The first is `/`.
_PAGES = (
    ("inspect", "Inspect", "search"),
    ("explore", "Explore", "travel_explore"),
    ("train", "Train", "model_training"),
    ("compare", "Compare", "compare_arrows"),
    ("review", "Review", "fact_check"),
    ("adapt", "Adapt", "tune"),
    ("batches", "Batches", "grid_on"),
    ("library", "Library", "book_2"),
    ("learn", "Learn", "school"),
)
# Without an icon of our own, the browser would fetch each page's from Google for its tab.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<path fill="#4c78a8" d="M1 2h8v5H1zM7 9h8v5H7z"/>'
    '<path fill="#f58518" d="M10 2h5v5h-5zM1 9h5v5H1z"/></svg>'
)


def app_options() -> dict[str, Any]:
    """For `st.App`, which Streamlit finds only if the script itself calls it."""
    threading.Thread(target=open_examples, daemon=True).start()
    return server_options([socket_route(answer_to), jobs.progress_route(), answer_route()])


def run_page() -> None:
    """Run it on a server made with `app_options`, which refuses foreign hosts."""
    st.set_page_config(page_title="Tokenizer Workbench", page_icon=_ICON, layout="wide")
    pages = [
        st.Page(page_file(name), title=title, icon=f":material/{icon}:")
        for name, title, icon in _PAGES
    ]
    page = st.navigation(pages, position="top")
    own = (_FOLDER / "app.css").read_text(encoding="utf-8")
    st.html(f"<style>{own}{styles()}{saving.styles()}</style>")
    tray = st.container(key="wb-jobs", gap="xsmall")
    jobs.note_endings()
    with visitor_limits(), messages.reporting():
        if in_classroom():
            welcome()
        _draw(page.url_path, page.run)
    with tray:
        job_tray()
    compile_in_background()


def _draw(path: str, run: Callable[[], None]) -> None:
    tab = current_tab()
    # One container whatever it holds, so that a notice does not shift the page's elements.
    frame = st.container(key="wb-frame")
    with tab.drawing(path):
        with frame:
            keep_common_choices()
            toolbar()
            remember_browser()
        with messages.reporting():
            run()
    with frame:
        messages.notices(tab.all_notices())


# Without their icons, all the pages still fit across a projector.
_LARGE = """<style>
html { font-size: 140% !important; }
[data-testid="stTopNavLink"] > :has([data-testid="stIconMaterial"]) { display: none; }
</style>"""


def toolbar() -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="wb-toolbar"):
        large = st.toggle("Large type", key=links.LARGE_TYPE)
        _share()
    # Clicks that need no rerun: closing the menu, copying a command and saving a picture.
    mount("clicks", {}, key="wb-clicks", base_script=saving.script())
    if large:
        st.html(_LARGE)


# Streamlit reruns a page when it reconnects only if something on it has a timer. Without that run,
# every fragment is dead after a restart of the server or a laptop's sleep.
@st.fragment(run_every=24 * 3600)
@visitor_limits()
def _share() -> None:
    # Rerun when it opens, since another fragment may have changed the text.
    popover = st.popover(
        "Share", icon=":material/link:", type="tertiary", key="share", on_change="rerun"
    )
    if popover.open:
        query, left_behind = current_tab().save()
        address = _page_address() + (f"?{urlencode(query, doseq=True)}" if query else "")
        with popover:
            st.caption("This link opens the same view. The address bar has it too.")
            st.code(address, language=None, wrap_lines=True)
            messages.notices(left_behind)


def _page_address() -> str:
    # Streamlit drops the last slash, which the address bar has after a bare host.
    address = st.context.url or ""
    return address if not address or urlsplit(address).path else f"{address}/"
