"""The page Adapt."""
