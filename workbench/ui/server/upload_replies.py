"""Keeping Streamlit's replies to a browser when a rerun starts.

A browser asks where to send a file before it sends it. Streamlit queues the reply with the page's
elements, and a rerun that starts before the queue is sent empties it. The browser then waits for
ever, with an empty box. A download that is made on a click waits for a reply in the same way.
"""

from streamlit.runtime import forward_msg_queue

_REPLIES = {"file_urls_response", "backend_operation_response"}


def keep_replies_across_reruns() -> None:
    # Streamlit has no setting for this. A release without the name still serves, and a test fails.
    if kept := getattr(forward_msg_queue, "_LIFECYCLE_MSG_TYPES", None):
        forward_msg_queue._LIFECYCLE_MSG_TYPES = kept | _REPLIES
