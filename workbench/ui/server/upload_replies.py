"""Keeping Streamlit's replies to a browser when a rerun starts.

A browser asks where to send a file before it sends it. Streamlit queues the reply with the page's
elements, and a rerun that starts before the queue is sent empties it. The browser then waits for
ever, with an empty box. A download that is made on a click waits for a reply in the same way.
"""

from workbench.ui.server.internals import keep_across_reruns

_REPLIES = {"file_urls_response", "backend_operation_response"}


def keep_replies_across_reruns() -> None:
    keep_across_reruns(_REPLIES)
