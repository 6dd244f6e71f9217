"""The frame around every page: navigation, shared styles and the last word on errors."""

from pathlib import Path

import streamlit as st

from workbench.subword.warmup import compile_in_background
from workbench.ui.classroom import in_classroom, visitor_limits
from workbench.ui.classroom.visit import welcome
from workbench.ui.messages import reporting

_FOLDER = Path(__file__).parent
# Each page's file in pages/, which is also its path, with its title and icon. The first is `/`.
_PAGES = (
    ("inspect", "Inspect", "search"),
    ("train", "Train", "model_training"),
    ("compare", "Compare", "compare_arrows"),
    ("review", "Review", "fact_check"),
    ("batches", "Batches", "grid_on"),
    ("library", "Library", "book_2"),
)


def main() -> None:
    st.set_page_config(page_title="Tokenizer Workbench", layout="wide")
    pages = [
        st.Page(_FOLDER / "pages" / f"{name}.py", title=title, icon=f":material/{icon}:")
        for name, title, icon in _PAGES
    ]
    page = st.navigation(pages, position="top")
    st.html(_FOLDER / "app.css")
    if in_classroom():
        welcome()
    with visitor_limits(), reporting():
        page.run()
    compile_in_background()


if __name__ == "__main__":
    main()
