"""Keeping the user's place: each page's declared choices, in the address and for the browser."""
