"""The entry point for `streamlit run app.py`."""

from workbench.ui.app import main

main()
