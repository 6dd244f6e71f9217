"""The lesson on Learn: one module for each step."""
