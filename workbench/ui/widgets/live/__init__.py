"""Following the user's typing: the editor, and a shortcut that answers without a rerun."""
