"""Which documents a trainer sees, and how often."""
