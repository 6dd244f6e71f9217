"""From text to pieces, in plain Python and on the compiled path."""
