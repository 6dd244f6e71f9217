"""A shell command to copy, for a page that shows one as it opens.

`st.code` would have the browser load a highlighter of 1.5 MB before the page is drawn.
"""

from html import escape

import streamlit as st


def command_box(command: str) -> None:
    code = f"<code>{escape(command)}</code>"
    st.html(f'<div class="wb-command">{code}<button type="button">Copy</button></div>')
