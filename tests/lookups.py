"""Streamlit asks the internet for this machine's address when it doubts an Origin."""

LOOKED_UP = "An address was looked up"
# A server under test runs this first, so that a look-up shows in its log and never leaves.
WITHOUT_LOOKUPS = f"""
import sys
from streamlit import net_util
net_util.get_internal_ip = net_util.get_external_ip = lambda: print({LOOKED_UP!r}, file=sys.stderr)
"""
