"""The script that the `workbench` command serves.

It has a folder to itself because Streamlit puts a script's folder on `sys.path`, and would serve
a `pages` folder beside it without the app's frame.
"""

import streamlit as st

from workbench.ui.app import main
from workbench.ui.server.serving import server_options

if __name__ == "__main__":
    main()
else:
    # Streamlit imports this file once for its server, which then runs it for each page.
    app = st.App(__file__, **server_options())
