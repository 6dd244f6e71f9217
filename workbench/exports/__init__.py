"""Vocabulary files for other tools: one module a format, each loaded back before it is given."""
