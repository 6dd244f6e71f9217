"""The entry point for `streamlit run app.py`."""

import streamlit as st

from workbench.ui.app import main
from workbench.ui.serving import server_options

if __name__ == "__main__":
    main()
else:
    # Streamlit imports this file once for its server, which then runs it for each page.
    app = st.App(__file__, **server_options())
