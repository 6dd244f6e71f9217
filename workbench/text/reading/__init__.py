"""From what the user named to the text of each file."""
