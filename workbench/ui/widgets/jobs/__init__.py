"""Showing long work: its progress, and the list of jobs that every page has."""
