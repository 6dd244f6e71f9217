"""Bringing a tokenizer into the library, by name, by path or from uploaded files."""
