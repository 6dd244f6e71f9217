"""Edits for each algorithm, whatever file its vocabulary came from."""
