"""Mending a vocabulary, and showing how two differ."""
