"""The size adviser on the Train page."""
