"""The script that the `workbench` command serves.

It has a folder to itself because Streamlit puts a script's folder on `sys.path`, and would serve
a `pages` folder beside it without the app's frame.
"""

from workbench.ui.app import main

main()
