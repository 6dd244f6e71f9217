"""The measuring that comparisons, reviews and sweeps share."""
